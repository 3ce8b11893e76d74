#include "console/pages.h"

namespace interlock::console {
namespace {

constexpr std::pair<std::string_view, std::string_view> kFileTypes[] = {{".html", "text/html; charset=utf-8"},
                                                                        {".js", "text/javascript; charset=utf-8"},
                                                                        {".css", "text/css; charset=utf-8"},
                                                                        {".svg", "image/svg+xml"}};

}  // namespace

std::vector<net::Header> security_headers() {
  // With no Trusted Types policy allowed, no script can turn a string into markup or code.
  return {{"Content-Security-Policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
           "worker-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
           "require-trusted-types-for 'script'; trusted-types 'none'"},
          {"Cache-Control", "no-store"},
          {"Cross-Origin-Opener-Policy", "same-origin"},
          {"Cross-Origin-Resource-Policy", "same-origin"},
          {"Referrer-Policy", "no-referrer"},
          {"X-Content-Type-Options", "nosniff"},
          {"X-Frame-Options", "DENY"}};
}

net::HttpResponse static_file(std::string_view path) {
  static const std::vector<Asset> assets = asset_files();
  if (path == "/") path = "/index.html";
  const auto asset = path.starts_with('/') ? std::ranges::find(assets, path.substr(1), &Asset::name) : assets.end();
  for (const auto& [ending, type] : kFileTypes) {
    if (asset != assets.end() && path.ends_with(ending)) return {200, std::string(type), std::string(asset->text)};
  }
  return {.status = 404, .body = "there is no such page\n"};
}

net::HttpResponse stranger_page() {
  net::HttpResponse page = static_file("/stranger.html");
  page.status = 401;
  page.headers.push_back({"WWW-Authenticate", "Interlock"});
  return page;
}

}  // namespace interlock::console
