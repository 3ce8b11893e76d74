#include "console/site.h"

#include "base/crypto/crypto.h"

namespace interlock::console {
namespace {

// Below the ports that Linux hands out to clients, and above those that development servers like.
constexpr int kFirstPort = 20'000;
constexpr int kPorts = 10'000;
constexpr int kPortsToTry = 16;

std::string origin_of(std::string_view scheme, const Endpoint& endpoint) {
  return fmt::format("{}://{}", scheme, endpoint.port == usual_port(scheme) ? endpoint.host.text() : endpoint.text());
}

// A browser's key belongs to its origin, so a home must come back on the same port. packaging/ has the same sum.
Result<net::ListeningSocket> listen_for_home(const std::string& home, Strings& remarks) {
  const Digest digest = sha256({"interlock console port\n", home});
  const int usual = kFirstPort + (digest[0] << 8 | digest[1]) % kPorts;
  TRY_SET(const Host loopback, Host::parse("127.0.0.1"));
  Result<net::ListeningSocket> listening = net::listen_tcp({loopback, static_cast<uint16_t>(usual)});
  if (listening) return listening;
  remarks.push_back(listening.error().message + "; browsers that were enrolled there will need a new link");
  for (int step = 1; step < kPortsToTry && !listening; ++step) {
    listening = net::listen_tcp({loopback, static_cast<uint16_t>(usual + step)});
  }
  return listening ? std::move(listening) : net::listen_tcp({loopback, 0});
}

Result<net::ListeningSocket> listen_as_told(const std::string& listen) {
  TRY_SET(const Endpoint endpoint, Endpoint::parse(listen));
  Result<net::ListeningSocket> listening = net::listen_tcp(endpoint);
  if (!listening) return unavailable("{}; choose another address with --listen", listening.error().message);
  return listening;
}

}  // namespace

Result<Site> Site::claim(const Options& options, const std::string& home) {
  const std::string& listen = options.listen;
  Site site;
  TRY_SET(std::optional<net::ListeningSocket> held, net::inherited_socket());
  if (!options.console) return site;
  if (held && !listen.empty() && Endpoint::parse(listen).value_or(held->endpoint) != held->endpoint) {
    site.remarks.push_back(
        fmt::format("systemd holds {} and not {}, which is free for others whenever the daemon is down; "
                    "put that address in interlock.socket",
                    held->endpoint.text(), listen));
    held.reset();
  }
  Result<net::ListeningSocket> listening = held             ? std::move(*held)
                                           : listen.empty() ? listen_for_home(home, site.remarks)
                                                            : listen_as_told(listen);
  // Agents are served without a console that nobody asked for.
  if (!listening && listen.empty()) return Site{.remarks = {"there is no console: " + listening.error().message}};
  if (!listening) return Failure(listening.error());

  Endpoint local = listening->endpoint;
  const bool everywhere = local.host.text() == "0.0.0.0" || local.host.text() == "[::]";
  const bool exposed = everywhere || !local.host.is_loopback();
  if (everywhere) local.host = *Host::parse(local.host.text() == "[::]" ? "::1" : "127.0.0.1");
  uint16_t port = local.port;
  if (!options.public_url.empty()) {
    TRY_SET(const Url url, Url::parse(options.public_url));
    site.origins.push_back(origin_of(url.scheme, url.endpoint));
    port = url.endpoint.port;
  }
  site.origins.push_back(origin_of("http", local));
  if (local.host.is_loopback()) site.origins.push_back(origin_of("http", {*Host::parse("localhost"), local.port}));

  site.socket = std::move(listening->socket);
  site.url = site.origins.front();
  site.cookie = fmt::format("interlock-{}", port);
  const std::string bound = listening->endpoint.text();
  site.remarks.push_back(fmt::format("the console is at {}{} (`interlock console` lets a browser in)", site.url,
                                     site.url == "http://" + bound ? "" : " and listens on " + bound));
  if (exposed && !site.is_secure()) {
    site.remarks.emplace_back(
        "browsers on other machines can use the console only through a TLS proxy, with --public-url");
  }
  return site;
}

bool Site::has_host(std::string_view header) const {
  return std::ranges::any_of(origins, [&](const std::string& origin) {
    const Result<Url> own = Url::parse(origin);
    const Result<Endpoint> named = Endpoint::parse(header, usual_port(own ? own->scheme : ""));
    return own && named && *named == own->endpoint;
  });
}

}  // namespace interlock::console
