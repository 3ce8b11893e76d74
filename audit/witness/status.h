// What `witness_status` gives, with what the daemon adds to it, for those who read it.
#pragma once

#include "base/json/codec.h"

namespace interlock::audit {

struct WitnessStatus {
  struct Witness {
    std::string name;
    int64_t size = 0;
    std::string time;  // empty if it has cosigned nothing
    bool in_policy = true;
    std::optional<std::string> error;  // of the last attempt
    void fields(auto& f) { f.always("name", name, "size", size, "time", time, "in_policy", in_policy, "error", error); }
  };
  std::vector<Witness> witnesses;
  int64_t records = 0;
  int64_t unwitnessed = 0;
  std::string unwitnessed_since;
  Json::Array alarms;  // their records, as they are stored
  void fields(auto& f) {
    f.always("witnesses", witnesses, "records", records, "unwitnessed", unwitnessed, "unwitnessed_since",
             unwitnessed_since, "alarms", alarms);
  }
};

}  // namespace interlock::audit
