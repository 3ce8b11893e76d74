// What a sandbox asks of the proxy, and the company's proxy that it may have to go through. Pure.
#pragma once

#include "base/text/text.h"
#include "base/url/host.h"

namespace interlock::sandbox {

constexpr uint16_t kHttpPort = 80;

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

}  // namespace interlock::sandbox
