// The console's static files, and the headers that confine them.
#pragma once

#include "net/http/http_server.h"

namespace interlock::console {

struct Asset {
  std::string_view name;  // its path under assets/
  std::string_view text;
};

// Compiled in by cmake/console.cmake.
std::vector<Asset> asset_files();

std::vector<net::Header> security_headers();
// The file at a request's path, or a 404.
net::HttpResponse static_file(std::string_view path);
// All that a stranger is told.
net::HttpResponse stranger_page();

}  // namespace interlock::console
