#include "engine/commands/routing.h"

#include <cstdlib>

namespace interlock::engine {
namespace {

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

std::string proxy_for(const rules::Network& network, const sandbox::ProxyRequest& wanted) {
  if (sandbox::is_exempt(first_variable({"no_proxy", "NO_PROXY"}), wanted.to.host)) return "";
  if (network.proxy) return *network.proxy;
  return wanted.url ? first_variable({"http_proxy", "HTTP_PROXY"}) : first_variable({"https_proxy", "HTTPS_PROXY"});
}

}  // namespace

Result<void> route(const rules::Network& network, const sandbox::ProxyRequest& wanted,
                   sandbox::ConnectionDecision& ruling) {
  if (const auto fixed = network.routes.find(wanted.to.text()); fixed != network.routes.end()) {
    ruling.route = fixed->second;
    return {};
  }
  const auto destination = rules::Destination::of_host(wanted.to.host.text(), wanted.to.port);
  ruling.internal =
      std::ranges::any_of(network.internal, [&](const auto& pattern) { return pattern.matches(destination); });
  if (const std::string proxy = proxy_for(network, wanted); !proxy.empty() && !ruling.internal) {
    TRY_SET(ruling.proxy, sandbox::CompanyProxy::parse(proxy));
  }
  return {};
}

}  // namespace interlock::engine
