// Reads a client's request and writes the one that goes on. If the destination has secrets, the head of its response is
// rewritten too. Pure.
#pragma once

#include "net/http/http.h"
#include "sandbox/interface/credential.h"
#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox {

Result<ProxyRequest> read_proxy_request(const net::RequestHead& head);

// The head that goes to the server, or to `proxy`. It names the host that was judged, whatever the client's Host header
// said, and ends the connection after this one request. With `plain_get`, none of the client's headers go along.
std::string forwarded_head(const net::RequestHead& head, const ProxyRequest& request, bool plain_get,
                           const std::optional<CompanyProxy>& proxy);

bool asks_for_websocket(const net::RequestHead& head);

// The head of a plain response, saying that the connection ends with it. A client that is not told so sends its next
// request into a closed connection, and some then wait many seconds before they try again.
std::string closing_head(std::string_view head);

struct Rewritten {
  ProxyRequest request;  // to be judged. It holds no value
  std::string head;      // for the verified server alone
  bool expects_continue = false;
};

// Whether credentials usually go in a header of this name.
bool is_for_credentials(std::string_view header);
// Whether a secret could go in a header of this name, which is in lower case.
bool can_carry_secret(std::string_view header);

// A value replaces its placeholder only in the headers that are meant for credentials. Anywhere else, such as in the
// path, the body or User-Agent, a server could store it or show it to others. `bound` are those for `to`.
Result<Rewritten> rewrite_request(const net::MessageHead& request, const Endpoint& to, const Credentials& bound,
                                  const std::string& scheme = "https");

// The head for the client, not yet masked. A body of unknown length is to follow in chunks. It fails for a response
// whose body could not be masked.
Result<std::string> rewrite_response(const net::MessageHead& response, bool closes);

}  // namespace interlock::sandbox
