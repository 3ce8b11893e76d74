#include "rules/facts/facts.h"

namespace interlock::rules {

Places example_places() {
  const std::string home = "/nonexistent/home";
  return {home + "/project", home + "/project", home, home + "/.interlock", home + "/policy.toml", home + "/programs"};
}

const std::vector<std::string_view>& names_of(Act) {
  static const std::vector<std::string_view> names = {
      "connect",     "service",     "inbox",  "install",    "publish",    "share",   "deploy",
      "credentials", "environment", "signal", "administer", "persist",    "discard", "elevate",
      "script",      "destroy",     "decode", "foreign",    "contribute", "fetch",   "upload"};
  return names;
}

}  // namespace interlock::rules
