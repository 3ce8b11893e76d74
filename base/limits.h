#pragma once

namespace interlock {

// What one sandbox may use.
struct Limits {
  int seconds = 600;  // for each command
  int memory_mb = 2048;
  int processes = 256;
  int scratch_mb = 1024;
  int output_kb = 1024;  // kept of each of a command's two streams

  bool operator==(const Limits&) const = default;
};

}  // namespace interlock
