#include "sandbox/interface/proxy_request.h"

#include "base/crypto/crypto.h"
#include "base/text/percent.h"

namespace interlock::sandbox {

Result<CompanyProxy> CompanyProxy::parse(std::string_view text) {
  text = trim(text);
  if (lower(text.substr(0, 7)) == "http://") text.remove_prefix(7);
  if (text.ends_with('/')) text.remove_suffix(1);
  const size_t at = text.rfind('@');
  const Result<Endpoint> endpoint = Endpoint::parse(text.substr(at + 1), kHttpPort);
  if (!endpoint || contains(text, "://")) return invalid("a company proxy is written as http://HOST:PORT");
  return CompanyProxy{*endpoint, at == text.npos ? "" : "Basic " + to_base64(percent_decoded(text.substr(0, at)))};
}

bool is_exempt(std::string_view no_proxy, const Host& host) {
  return std::ranges::any_of(split(no_proxy, ','), [&](std::string_view entry) {
    entry = trim(entry);
    if (entry == "*") return true;
    const std::string domain = lower(entry.substr(std::min(entry.find_first_not_of("*."), entry.size())));
    return !domain.empty() && (host.text() == domain || host.text().ends_with("." + domain));
  });
}

}  // namespace interlock::sandbox
