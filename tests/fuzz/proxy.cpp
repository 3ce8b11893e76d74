// What a command in a sandbox sends to the proxy.
#include "base/text/text.h"
#include "net/http/http.h"
#include "sandbox/filters/rewrite.h"
#include "sandbox/filters/tls_name.h"
#include "tests/fuzz/targets.h"

namespace interlock::fuzz {
namespace {

// A server must find in the head that goes on just the request that was judged.
void check_forwarded(const net::RequestHead& head, const sandbox::ProxyRequest& request, bool plain_get) {
  const sandbox::CompanyProxy proxy = must(sandbox::CompanyProxy::parse("proxy.example:3128"), "it parses");
  const std::string text = forwarded_head(head, request, plain_get, proxy);
  const auto sent = must(net::parse_request_head(text), "a forwarded head parses");
  require(sent && sent->size == text.size(), "a forwarded head is one whole head");
  const sandbox::ProxyRequest again = must(sandbox::read_proxy_request(*sent), "a forwarded head asks for something");
  require(again.to == request.to && again.url == request.url && again.method == request.method,
          "what is forwarded is what was judged");
  if (request.url)
    require(sent->body_bytes == (plain_get ? 0 : head.body_bytes), "the body ends where it was judged to");
  int hosts = 0;
  for (const net::Header& header : sent->headers) {
    require(header.value.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos, "a header is one line");
    if (lower(header.name) != "host") continue;
    require(++hosts == 1 && Endpoint::parse(header.value, 80).value_or(Endpoint()) == request.to,
            "the only Host is the one that was judged");
  }
}

}  // namespace

void proxy_head(std::string_view input) {
  const auto parsed = net::parse_request_head(input);
  if (!parsed || !*parsed) return;
  const net::RequestHead& head = **parsed;
  require(head.size <= input.size(), "a head lies within its bytes");
  const auto alone = must(net::parse_request_head(input.substr(0, head.size)), "a head parses without what follows");
  require(alone && alone->text() == head.text(), "what follows a head does not change it");
  for (const size_t cut : {head.size - 1, head.size / 2}) {
    require(!must(net::parse_request_head(input.substr(0, cut)), "part of a head is no error"), "part of a head waits");
  }
  if (const Result<sandbox::ProxyRequest> request = sandbox::read_proxy_request(head)) {
    check_forwarded(head, *request, false);
    check_forwarded(head, *request, true);
  }
}

void tls_name(std::string_view input) {
  using Kind = sandbox::TunnelStart::Kind;
  const sandbox::TunnelStart whole = sandbox::read_tunnel_start(input);
  require(whole.kind == Kind::hello || whole.name.empty(), "only a hello has a name");
  for (const size_t cut : {input.size() / 2, input.size() * 7 / 8, input.size() - 1}) {
    const sandbox::TunnelStart part = sandbox::read_tunnel_start(input.substr(0, cut));
    require(part.kind == Kind::incomplete || (part.kind == whole.kind && part.name == whole.name),
            "later bytes do not change what was read");
  }

  // The input again, as the name in a hello that is cut into small records.
  if (input.empty() || input.size() > 300) return;
  const auto sized = [](size_t width, const std::string& bytes) {
    std::string field;
    while (width-- > 0) field += static_cast<char>(bytes.size() >> (8 * width));
    return field + bytes;
  };
  const std::string names = std::string(2, '\0') + sized(2, sized(2, '\0' + sized(2, std::string(input))));
  const std::string body = std::string(34, '\3') + sized(1, "") + sized(2, "ab") + sized(1, "c") + sized(2, names);
  std::string records;
  in_pieces('\1' + sized(3, body),
            [&](std::string_view piece) { records += "\26\3\1" + sized(2, std::string(piece)); });
  require(sandbox::read_tunnel_start(records).name == input, "a name is read however the hello is split");
}

}  // namespace interlock::fuzz
