// Putting Interlock into one settings file, and taking it out again. Nothing here does I/O.
#pragma once

#include "setup/clients.h"

namespace interlock::setup {

// What was added to a file. It names things by their content, so that they are found wherever they have moved.
struct Additions {
  std::string hook;               // its command
  Strings events;                 // that got it
  Strings servers;                // that got the proxy, by their --name
  std::vector<JsonPath> members;  // that were not there, outermost first

  void fields(auto& f) { f.always("hook", hook, "events", events, "servers", servers, "members", members); }
};

// An event that has an Interlock hook already gets no second.
Result<void> add_hook(JsonText& settings, const hooks::HostConfig& hook_config, Additions& added);
Result<void> remove_hook(JsonText& settings, Additions& added);

// Why the proxy cannot be put before this server; empty if it can.
std::string_view obstacle_to_proxy(const Node& server);
Result<void> add_proxies(JsonText& settings, const JsonPath& servers, const std::string& program,
                         const std::string& home, Additions& added);
Result<void> remove_proxies(JsonText& settings, const JsonPath& servers, Additions& added);

}  // namespace interlock::setup
