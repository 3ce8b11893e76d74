// Joins the engine's parts to the sockets and the console.
#pragma once

#include "console/site.h"
#include "engine/context/context.h"
#include "model/home.h"

namespace interlock::api {

// What `interlock serve` has read from its command line.
struct DaemonOptions {
  std::string agent_group;
  std::string operator_group;
  std::string metrics;
  int64_t heartbeat = 0;  // in seconds
  bool default_agent = false;
  console::Site::Options site;
  void fields(auto& f) {
    f.always("agent_group", agent_group, "operator_group", operator_group, "metrics", metrics);
    site.fields(f);
    f.always("heartbeat", heartbeat, "default_agent", default_agent);
  }
};

// Until SIGTERM or SIGINT.
Result<void> serve(const DaemonOptions& options, const Home& home, const engine::Context& context);

}  // namespace interlock::api
