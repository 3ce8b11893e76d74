// What a sandbox asks of the proxy, and what is sent on for it. Pure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/text/text.h"
#include "base/url/host.h"
#include "net/http/http.h"

namespace interlock::sandbox {

// What else is known of a request whose TLS the proxy has ended.
struct Inspected {
  Strings secrets;  // the names of those that it would carry
  bool read_only = false;
  std::string content_type;
};

// A connection that a sandbox wants.
struct ProxyRequest {
  Endpoint to;
  std::optional<Url> url;  // nothing for a tunnel
  std::string method;
  bool has_body = false;
  std::optional<Inspected> inspected;
};

// A company's own proxy, through which connections to the outside go.
struct CompanyProxy {
  Endpoint endpoint;
  std::string authorization;  // the value of Proxy-Authorization, if any

  // [http://][USER:PASSWORD@]HOST:PORT. An error does not quote the text.
  static Result<CompanyProxy> parse(std::string_view text);
};

// Whether a no_proxy list, as curl reads one, exempts this host.
bool is_exempt(std::string_view no_proxy, const Host& host);

Result<ProxyRequest> read_proxy_request(const net::RequestHead& head);

// The head that goes to the server, or to `proxy`. It names the host that was judged, whatever the client's Host header
// said, and ends the connection after this one request. With `bare`, none of the client's headers go along.
std::string forwarded_head(const net::RequestHead& head, const ProxyRequest& wanted, bool bare,
                           const std::optional<CompanyProxy>& proxy);

}  // namespace interlock::sandbox
