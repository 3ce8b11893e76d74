// Where the console listens, and the names by which a browser may reach it.
#pragma once

#include "base/json/codec.h"
#include "net/http/http_server.h"

namespace interlock::console {

struct Site {
  Fd socket;
  std::string url;     // where links lead, with no final slash
  Strings origins;     // as a browser writes them; `url` is the first
  Strings remarks;     // for whoever started the daemon
  std::string cookie;  // its name. Browsers share cookies between the ports of a host, so it has the port in it

  // Those of `serve`.
  struct Options {
    bool console = true;
    std::string listen;
    std::string public_url;
    void fields(auto& f) { f.always("console", console, "listen", listen, "public_url", public_url); }
  };
  // Without `listen`, the socket is the one that systemd holds, or else its port follows from `home`. With no console,
  // the site is empty.
  static Result<Site> claim(const Options& options, const std::string& home);

  bool has_host(std::string_view header) const;
  bool has_origin(std::string_view header) const { return includes(origins, header); }
  bool is_secure() const { return url.starts_with("https:"); }
};

}  // namespace interlock::console
