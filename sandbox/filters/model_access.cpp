#include "sandbox/filters/model_access.h"

#include "base/text/percent.h"
#include "model/profile/tokens.h"
#include "sandbox/filters/rewrite.h"

namespace interlock::sandbox {
namespace {

Result<Url> http_url(const std::string& text) {
  Result<Url> url = Url::parse(text);
  if (url && is_one_of(url->scheme, "http https")) return url;
  // It is not quoted, since it may hold a password.
  return invalid(
      "the address of the agent's model must be http://HOST or https://HOST, with an optional port and path");
}

std::string path_of(const Url& url) { return url.target.substr(0, url.target.find('?')); }

bool names_credential(const Url& url) {
  const std::string query = lower(url.target.substr(path_of(url).size()));
  for (size_t at = query.find_first_of("?&;"); at != query.npos; at = query.find_first_of("?&;", at + 1)) {
    const std::string name = lower(percent_decoded(query.substr(at + 1, query.find_first_of("=&;", at + 1) - at - 1)));
    if (name.ends_with("key") || is_one_of(name, "access_token oauth_token bearer_token token")) return true;
  }
  return false;
}

std::string form_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    encoded += is_alnum(c) || contains("-._", c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  return encoded;
}

}  // namespace

Result<ModelAccess> ModelAccess::of(const AgentProfile& profile) {
  ModelAccess access;
  for (const ModelEndpoint& endpoint : profile.endpoints) {
    TRY_SET(Url url, http_url(endpoint.url));
    access.endpoints_.emplace_back(std::move(url), endpoint);
  }
  if (profile.login && !profile.login->refresh_url.empty()) {
    TRY_SET(access.refresh_, http_url(profile.login->refresh_url));
  }
  return access;
}

std::vector<Url> ModelAccess::servers() const {
  std::vector<Url> all;
  all.reserve(endpoints_.size() + 1);
  for (const auto& [url, endpoint] : endpoints_) all.push_back(url);
  if (refresh_) all.push_back(*refresh_);
  return all;
}

std::optional<Url> ModelAccess::server_at(const Endpoint& to) const {
  for (const Url& url : servers()) {
    const Endpoint& own = url.endpoint;
    if (own == to || (own.port == to.port && own.host.is_loopback() && to.host.is_loopback())) return url;
  }
  return {};
}

bool ModelAccess::is_shared(const Endpoint& server) const {
  return std::ranges::all_of(endpoints_,
                             [&](const auto& one) { return one.first.endpoint != server || one.second.is_shared; });
}

std::optional<ModelEndpoint> ModelAccess::endpoint_for(const Url& request) const {
  std::optional<ModelEndpoint> all;
  for (const auto& [url, endpoint] : endpoints_) {
    std::string base = path_of(url);
    if (base.ends_with('/')) base.pop_back();
    const auto matches = [&](const std::string& path) { return matches_wildcard(base + path, path_of(request)); };
    if (url.endpoint != request.endpoint || std::ranges::none_of(endpoint.paths, matches)) continue;
    if (!all) all = endpoint;
    all->keys.insert(endpoint.keys.begin(), endpoint.keys.end());
    all->uses_login |= endpoint.uses_login;
    all->uses_github_login |= endpoint.uses_github_login;
  }
  return all;
}

bool ModelAccess::is_refresh(const Url& request) const { return request == refresh_; }

ModelUse identify_request(net::MessageHead& head, const Url& url, const Credentials& held) {
  std::erase_if(head.headers, [](const net::Header& header) { return lower(header.name) == "cookie"; });
  bool has_own = held.empty();
  for (net::Header& header : head.headers) {
    if (!is_for_credentials(header.name) || is_one_of(trim(header.value), " Bearer")) continue;
    const auto own =
        std::ranges::find_if(held, [&](const Credential& one) { return header.value.ends_with(one.placeholder()); });
    if (own == held.end()) return ModelUse::foreign;
    const std::string scheme = header.value.substr(0, header.value.find(' ') + 1);
    header.value = (is_one_of(lower(trim(scheme)), "bearer token") ? scheme : "") + own->placeholder();
    has_own = true;
  }
  return names_credential(url) ? ModelUse::foreign : has_own ? ModelUse::own : ModelUse::stray;
}

std::optional<std::string> with_refresh_token(std::string_view body, const std::string& token) {
  const std::string placeholder = placeholder_for(kRefreshToken);
  if (Result<Json> json = Json::parse(body)) {
    if ((*json)["grant_type"] != Json(kRefreshToken) || !(*json)[kRefreshToken].string().ends_with(placeholder))
      return {};
    return json->set(kRefreshToken, token).dump();
  }
  std::map<std::string, std::string> form;
  for (const std::string_view field : split(body, '&')) {
    const size_t equals = std::min(field.find('='), field.size());
    if (!form.emplace(percent_decoded(field.substr(0, equals)), field.substr(equals)).second) return {};
  }
  std::string& given = form[std::string(kRefreshToken)];
  if (form["grant_type"] != "=refresh_token" || !given.ends_with(placeholder)) return {};
  given = "=" + form_encoded(token);
  Strings fields;
  for (const auto& [name, value] : form) fields.push_back(form_encoded(name) + value);
  return join(fields, "&");
}

}  // namespace interlock::sandbox
