// Git's index, as gitformat-index(5) describes it.
#pragma once

#include "base/text/text.h"

namespace interlock {

struct GitIndex {
  struct Entry {
    std::string path;
    uint32_t mode = 0;
    int64_t size = 0;
    int64_t time = 0;         // in seconds
    std::string_view staged;  // its object's id and its flags, which point into the index's bytes
  };

  std::vector<Entry> entries;  // in its order, up to any damage
  bool is_whole = false;
};

GitIndex parse_git_index(std::string_view bytes, size_t id_bytes);
// With whichever length of id reads all of it. Nothing if neither does, or if part of it is in another file.
std::optional<GitIndex> parse_whole_git_index(std::string_view bytes);

}  // namespace interlock
