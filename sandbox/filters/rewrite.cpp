#include "sandbox/filters/rewrite.h"

#include "base/crypto/crypto.h"
#include "base/url/request_path.h"

namespace interlock::sandbox {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

// CGI and its heirs read "X_Api_Key" as "X-Api-Key".
std::string header_key(std::string_view name) {
  std::string key = lower(name);
  std::ranges::replace(key, '_', '-');
  return key;
}

// We write these ourselves, or they concern one connection alone.
bool is_framing(std::string_view key) {
  return key.starts_with("proxy-") || is_among(key, {"host", "connection", "keep-alive", "upgrade", "http2-settings",
                                                     "te", "trailer", "expect", "content-length", "transfer-encoding"});
}

bool is_for_this_hop(const std::string& name) {
  const std::string folded = lower(name);
  return folded == "host" || folded == "connection" || folded == "keep-alive" || folded == "upgrade" ||
         folded.starts_with("proxy-");
}

// With these a value could come back compressed, recoded or in pieces.
bool defeats_masking(std::string_view key) {
  return key.ends_with("-range") || is_among(key, {"range", "accept-encoding", "accept-charset", "a-im"});
}

// With these a server would act on another method, path or host than was judged.
bool redirects_request(std::string_view key) {
  return is_among(key, {"x-http-method-override", "x-http-method", "x-method-override", "x-original-method",
                        "x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-host", "x-forwarded-uri",
                        "x-forwarded-method", "x-forwarded-prefix", "x-host", "forwarded"});
}

bool may_go_in(const Credential& credential, std::string_view key) {
  if (!credential.headers.empty())
    return std::ranges::any_of(credential.headers, [&](const std::string& name) { return header_key(name) == key; });
  return is_for_credentials(key);
}

Strings values_of(const net::MessageHead& head, std::string_view name) {
  Strings values;
  for (const net::Header& header : head.headers) {
    if (lower(header.name) == name) values.push_back(header.value);
  }
  return values;
}

Result<Url> url_of_request(const net::MessageHead& request, const Endpoint& to, const std::string& scheme) {
  const Strings hosts = values_of(request, "host");
  const Result<Endpoint> named = Endpoint::parse(hosts.size() == 1 ? hosts[0] : "", usual_port(scheme));
  if (!named || *named != to)
    return invalid("a request in this tunnel needs one Host header, which names {}", to.text());
  if (!request.target.starts_with('/') || contains(request.target, '#'))
    return invalid("a request's target must be a path that starts with /, without a fragment");
  TRY_SET(Url url, Url::parse(scheme + "://" + to.text() + request.target));
  const size_t question = url.target.find('?');
  if (const auto doubt = ambiguity_in(std::string_view(url.target).substr(0, question)))
    return invalid("servers differ on what a path with {} means, so it cannot be judged", *doubt);
  std::string query = question == url.target.npos ? "" : "&" + lower(url.target.substr(question + 1));
  std::ranges::replace(query, ';', '&');
  if (contains(query, "&_method=") || contains(query, "&%24httpmethod="))
    return invalid("the query could change the request's method; use that method itself");
  return url;
}

Result<void> check_kind_of(const net::MessageHead& request) {
  if (!request.is_http_1_1) return invalid("this destination has a secret, so requests to it must be HTTP/1.1");
  const bool is_plain = std::ranges::all_of(request.method, [](char c) { return (c >= 'A' && c <= 'Z') || c == '-'; });
  if (!is_plain) return invalid("write the method in capitals");
  if (is_among(request.method, {"CONNECT", "TRACE", "TRACK"}))
    return invalid("{} is not sent to a destination that has a secret", request.method);
  // An offer of HTTP/2 can be passed over, but a client that wants a WebSocket can use nothing else.
  if (contains(lower(join(values_of(request, "upgrade"), ",")), "websocket"))
    return invalid("a WebSocket cannot be judged or masked, so none is opened to a destination that has a secret");
  const Strings expected = values_of(request, "expect");
  if (!expected.empty() && lower(join(expected, ",")) != "100-continue")
    return invalid("the only Expect that is understood is 100-continue");
  return {};
}

// Replaces placeholders, and notes whose. A value is never searched again, so one cannot bring in another.
Result<std::string> with_values(std::string_view text, const net::Header& header, const Credentials& bound,
                                std::vector<const Credential*>& used) {
  const std::string key = header_key(header.name);
  std::string filled;
  while (true) {
    const auto place = [&](const Credential& one) { return text.find(one.placeholder()); };
    const auto first = std::ranges::min_element(bound, {}, place);
    if (first == bound.end() || place(*first) == text.npos) return filled.append(text);
    if (!may_go_in(*first, key)) {
      // A client fills these in by itself, from a URL that it was given.
      if (is_among(key, {"referer", "cookie"})) return filled.append(text);
      return invalid(
          "{} does not go in the header {}; an operator can allow that with `interlock secrets set --header`",
          first->name, shorten(header.name, 64));
    }
    (filled += text.substr(0, place(*first))) += first->value;
    text.remove_prefix(place(*first) + first->placeholder().size());
    add_once(used, &*first);
    if (filled.size() > net::kMaxHeadBytes) return invalid("a header is too long once its secrets are put in");
  }
}

Result<std::string> filled_header(const net::Header& header, const Credentials& bound,
                                  std::vector<const Credential*>& used) {
  const bool is_basic = lower(header.name) == "authorization" && lower(header.value.substr(0, 6)) == "basic ";
  const std::optional<std::string> pair = is_basic ? from_base64(trim(header.value.substr(6))) : std::nullopt;
  if (!pair) return with_values(header.value, header, bound, used);
  TRY_SET(const std::string filled, with_values(*pair, header, bound, used));
  return "Basic " + to_base64(filled);
}

Inspected inspected(const net::MessageHead& request, const Credentials& bound,
                    const std::vector<const Credential*>& used) {
  Inspected seen{.content_type = shorten(join(values_of(request, "content-type"), ", "), 256)};
  for (const Credential* one : used) seen.secrets.push_back(one->name);
  std::ranges::sort(seen.secrets);
  // One that carries no secret may carry a cookie that a secret earned.
  seen.read_only = used.empty() ? std::ranges::all_of(bound, &Credential::read_only)
                                : std::ranges::any_of(used, &Credential::read_only);
  return seen;
}

}  // namespace

Result<ProxyRequest> read_proxy_request(const net::RequestHead& head) {
  if (head.method == "CONNECT") {
    TRY_SET(const Endpoint to, Endpoint::parse(head.target));
    if (to.port == 0) return invalid("there is no port 0");
    return ProxyRequest{to, {}, head.method};
  }
  if (head.target.starts_with('/')) return invalid("this is a proxy: ask it for a whole URL, or CONNECT");
  TRY_SET(const Url url, Url::parse(head.target));
  if (url.scheme != "http") return invalid("only http URLs are fetched for you; use CONNECT for anything else");
  // What follows a WebSocket's handshake is as good as a body.
  return ProxyRequest{url.endpoint, url, head.method, head.body_bytes != 0 || asks_for_websocket(head)};
}

bool asks_for_websocket(const net::RequestHead& head) {
  return head.method == "GET" && head.body_bytes == 0 && std::ranges::any_of(head.headers, [](const net::Header& one) {
           return lower(one.name) == "upgrade" && lower(one.value) == "websocket";
         });
}

std::string closing_head(std::string_view head) {
  std::string closing;
  for (const std::string_view line : split(head, '\n')) {
    const std::string name = lower(line.substr(0, line.find(':')));
    if (!trim(line).empty() && !is_among(name, {"connection", "proxy-connection", "keep-alive"}))
      (closing += line) += '\n';
  }
  return closing + "Connection: close\r\n\r\n";
}

std::string forwarded_head(const net::RequestHead& head, const ProxyRequest& request, bool plain_get,
                           const std::optional<CompanyProxy>& proxy) {
  const bool usual_port = request.url && request.to.port == kHttpPort;
  const std::string host = usual_port ? request.to.host.text() : request.to.text();
  net::RequestHead sent{head.method, host, plain_get ? "HTTP/1.1" : head.version, {{"Host", host}}};
  if (request.url) {
    // The spelling that was judged, so that the server cannot read the path in another way.
    sent.target = (proxy ? "http://" + host : "") + request.url->target;
    const bool upgrades = !plain_get && asks_for_websocket(head);
    sent.headers.push_back({"Connection", upgrades ? "Upgrade" : "close"});
    if (upgrades) sent.headers.push_back({"Upgrade", "websocket"});
    if (plain_get) sent.headers.insert(sent.headers.end(), {{"User-Agent", "interlock"}, {"Accept", "*/*"}});
    for (const net::Header& header : head.headers) {
      if (!plain_get && !is_for_this_hop(header.name)) sent.headers.push_back(header);
    }
  }
  if (proxy && !proxy->authorization.empty()) sent.headers.push_back({"Proxy-Authorization", proxy->authorization});
  return sent.text();
}

bool is_for_credentials(std::string_view header) {
  return is_among(header_key(header), {"authorization", "x-api-key", "api-key", "apikey", "x-auth-token",
                                       "private-token", "x-goog-api-key"});
}

bool can_carry_secret(std::string_view header) {
  const std::string key = header_key(header);
  return !key.empty() && std::ranges::all_of(key, [](char c) { return is_alnum(c) || c == '-'; }) && !is_framing(key) &&
         !defeats_masking(key) && !redirects_request(key) && key != "content-type";
}

Result<Rewritten> rewrite_request(const net::MessageHead& request, const Endpoint& to, const Credentials& bound,
                                  const std::string& scheme) {
  TRY(check_kind_of(request));
  TRY_SET(const Url url, url_of_request(request, to, scheme));
  // The spelling that is judged, so that the server cannot read the path in another way.
  net::RequestHead sent{
      request.method,
      url.target,
      "HTTP/1.1",
      {{"Host", to.port == usual_port(scheme) ? to.host.text() : to.text()}, {"Accept-Encoding", "identity"}}};
  std::vector<const Credential*> used;
  size_t size = 0;
  for (const net::Header& header : request.headers) {
    const std::string key = header_key(header.name);
    if (redirects_request(key)) return invalid("the header {} could change what the request means; leave it out", key);
    if (is_framing(key) || defeats_masking(key)) continue;
    TRY_SET(std::string value, filled_header(header, bound, used));
    size += value.size();
    if (size > net::MessageReader::kMaxFramingBytes) return invalid("the head is too long once its secrets are put in");
    sent.headers.push_back({header.name, std::move(value)});
  }
  if (request.length) sent.headers.push_back({"Content-Length", std::to_string(*request.length)});
  if (!request.length && request.has_body) sent.headers.push_back({"Transfer-Encoding", "chunked"});
  return Rewritten{{to, url, request.method, request.has_body, inspected(request, bound, used)},
                   sent.text(),
                   request.has_body && !values_of(request, "expect").empty()};
}

Result<std::string> rewrite_response(const net::MessageHead& response, bool closes) {
  constexpr int kPartialContent = 206;
  if (response.status < 200) return unavailable("it switched protocols");
  if (response.status == kPartialContent)
    return unavailable("it sent part of a body, in which a secret cannot be masked");
  const std::string coding = lower(join(values_of(response, "content-encoding"), ","));
  if (response.has_body && !coding.empty() && coding != "identity")
    return unavailable("it compressed its answer although asked not to, so a secret in it could not be masked");
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, response.reason);
  for (const net::Header& header : response.headers) {
    const std::string key = header_key(header.name);
    if (!is_framing(key) && !is_among(key, {"accept-ranges", "alt-svc"}))
      head += fmt::format("{}: {}\r\n", header.name, header.value);
  }
  if (response.length) head += fmt::format("Content-Length: {}\r\n", *response.length);
  if (!response.length && response.has_body) head += "Transfer-Encoding: chunked\r\n";
  return head + (closes ? "Connection: close\r\n\r\n" : "\r\n");
}

}  // namespace interlock::sandbox
