#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace interlock::sandbox {

// Stands for a hidden file that git tracks, with the size and time that git expects and nothing of its content.
struct Placeholder {
  std::string path;  // within what is hidden; empty if it is that itself
  uint32_t mode = 0;
  int64_t size = 0;
  int64_t time = 0;  // in seconds
  std::string link;  // where a symbolic link leads

  bool operator==(const Placeholder&) const = default;
};

// Something that commands may not see, or may not change.
struct Cover {
  enum class Kind { lifted, read_only, hidden };

  std::string path;  // within its slot
  Kind kind = Kind::read_only;
  std::vector<Placeholder> placeholders;
  uint32_t slot = 0;

  bool operator==(const Cover&) const = default;
};

}  // namespace interlock::sandbox
