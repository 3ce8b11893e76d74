// Tells each open page that something changed, one JSON object a line. A line says only what to fetch again, and the
// page fetches that with its own person's roles.
#pragma once

#include <string>
#include <vector>

#include "console/backend.h"
#include "net/http/http_server.h"

namespace interlock::console {

class Feed {
 public:
  Feed(net::Loop& loop, const Backend& backend);

  // The stream ends when `key` is no longer enrolled.
  void follow(const std::string& key, const net::Exchange& exchange);
  void tell(const Json& envelope);

 private:
  struct Follower {
    std::string key;
    net::Exchange exchange;
  };

  void beat();

  const Backend& backend_;
  std::vector<Follower> followers_;  // oldest first
  net::Timer pulse_;
};

}  // namespace interlock::console
