#include "rules/facts/facts.h"

namespace interlock::rules {

const std::vector<std::string_view>& act_names() {
  static const std::vector<std::string_view> names = {
      "connect", "service",    "inbox",   "install", "publish", "share",  "deploy",  "credentials", "environment",
      "signal",  "administer", "persist", "discard", "elevate", "script", "destroy", "decode",      "foreign"};
  return names;
}

}  // namespace interlock::rules
