// A [[witness]] table of a policy.
#pragma once

#include "model/settings/witness_key.h"

namespace interlock {

struct WitnessSettings {
  WitnessKey key;
  std::string url;  // of add-checkpoint
  std::string ca_file;
  int every_seconds = 10;
};

}  // namespace interlock
