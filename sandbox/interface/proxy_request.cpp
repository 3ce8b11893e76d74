#include "sandbox/interface/proxy_request.h"

#include "base/crypto/crypto.h"
#include "base/text/percent.h"
#include "base/text/text.h"

namespace interlock::sandbox {
namespace {

constexpr uint16_t kHttpPort = 80;

bool is_for_this_hop(const std::string& name) {
  const std::string folded = lower(name);
  return folded == "host" || folded == "connection" || folded == "keep-alive" || folded == "upgrade" ||
         folded.starts_with("proxy-");
}

}  // namespace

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

Result<ProxyRequest> read_proxy_request(const net::RequestHead& head) {
  if (head.method == "CONNECT") {
    TRY_SET(const Endpoint to, Endpoint::parse(head.target));
    if (to.port == 0) return invalid("there is no port 0");
    return ProxyRequest{to, {}, head.method};
  }
  if (head.target.starts_with('/')) return invalid("this is a proxy: ask it for a whole URL, or CONNECT");
  TRY_SET(const Url url, Url::parse(head.target));
  if (url.scheme != "http") return invalid("only http URLs are fetched for you; use CONNECT for anything else");
  return ProxyRequest{url.endpoint, url, head.method, head.body_bytes != 0};
}

std::string forwarded_head(const net::RequestHead& head, const ProxyRequest& wanted, bool bare,
                           const std::optional<CompanyProxy>& proxy) {
  const bool usual_port = wanted.url && wanted.to.port == kHttpPort;
  const std::string host = usual_port ? wanted.to.host.text() : wanted.to.text();
  net::RequestHead sent{head.method, host, bare ? "HTTP/1.1" : head.version, {{"Host", host}}};
  if (wanted.url) {
    // The spelling that was judged, so that the server cannot read the path in another way.
    sent.target = (proxy ? "http://" + host : "") + wanted.url->target;
    sent.headers.push_back({"Connection", "close"});
    if (bare) sent.headers.insert(sent.headers.end(), {{"User-Agent", "interlock"}, {"Accept", "*/*"}});
    for (const net::Header& header : head.headers) {
      if (!bare && !is_for_this_hop(header.name)) sent.headers.push_back(header);
    }
  }
  if (proxy && !proxy->authorization.empty()) sent.headers.push_back({"Proxy-Authorization", proxy->authorization});
  return sent.text();
}

}  // namespace interlock::sandbox
