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

std::string proxy_for(const rules::Network& network, const sandbox::ProxyRequest& request) {
  if (sandbox::is_exempt(first_variable({"no_proxy", "NO_PROXY"}), request.to.host)) return "";
  if (network.proxy) return *network.proxy;
  return request.url ? first_variable({"http_proxy", "HTTP_PROXY"}) : first_variable({"https_proxy", "HTTPS_PROXY"});
}

}  // namespace

Result<void> route(const rules::Network& network, const sandbox::ProxyRequest& request,
                   sandbox::ConnectionDecision& decision) {
  const bool is_for_model = request.model != sandbox::ModelUse::none;
  if (request.is_host_port || (is_for_model && request.to.host.is_loopback())) {
    decision.internal = true;
    return {};
  }
  if (const auto fixed = network.routes.find(request.to.text()); fixed != network.routes.end()) {
    decision.route = fixed->second;
    return {};
  }
  const auto destination = rules::Destination::of_host(request.to.host.text(), request.to.port);
  decision.internal =
      std::ranges::any_of(network.internal, [&](const auto& pattern) { return pattern.matches(destination); });
  if (const std::string proxy = proxy_for(network, request); !proxy.empty() && !decision.internal) {
    TRY_SET(decision.proxy, sandbox::CompanyProxy::parse(proxy));
  }
  // The user has named it, and a company's gateway often has a private address.
  decision.internal = decision.internal || is_for_model;
  return {};
}

}  // namespace interlock::engine
