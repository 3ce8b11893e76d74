#pragma once

#include <array>
#include <map>

#include "base/text/text.h"

namespace interlock::engine {

// Looks at the host's files, and can tell cheaply whether it would still give the same answers.
class Disk {
 public:
  struct Route {
    std::string end;
    std::map<std::string, std::string> links;  // that were followed, from path to target
  };

  // Where an absolute path leads. Nothing if that is not there.
  std::optional<Route> follow(const std::string& path);
  bool has(const std::string& path) { return note(path, Ask::kind).has_value(); }
  // The first few thousand, if it can be listed.
  std::optional<Strings> names_in(const std::string& folder);
  // Empty unless it is a small regular file.
  std::string read(const std::string& path);

  bool is_unchanged() const;

 private:
  enum class Ask { link, kind, content };
  using Stamp = std::optional<std::array<int64_t, 3>>;  // mode, inode and, for `content`, the time of change

  static Stamp stamp_of(const std::string& path, Ask ask);
  const Stamp& note(const std::string& path, Ask ask);

  std::map<std::pair<std::string, Ask>, Stamp> stamps_;
  bool saw_fresh_change_ = false;  // another in the same tick of the clock would leave the same stamp
};

}  // namespace interlock::engine
