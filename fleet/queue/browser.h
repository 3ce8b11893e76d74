// The console's queue, on the approver's own machine. A browser's key cannot open sealed requests, and no host knows
// it. So this checks the browser's vote, and casts the same one with the approver's own key.
#pragma once

#include "console/console.h"
#include "fleet/queue/requests.h"

namespace interlock::fleet {

class FleetConsole {
 public:
  FleetConsole(net::Loop& loop, FleetRequests& requests, console::Site site);

  Json make_link() { return console_.make_link({::geteuid(), me_.name}); }

 private:
  console::Backend backend();
  Result<Json> vote(bool approve, const Json& params, const std::string& key);
  void look();

  FleetRequests& requests_;
  Approver me_;
  std::string browser_;  // its key, which is forgotten with this process
  console::Console console_;
  net::Timer timer_;
};

}  // namespace interlock::fleet
