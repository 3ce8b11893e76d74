#pragma once

#include <map>

#include "base/os/files.h"
#include "base/text/path.h"
#include "sandbox/shadow/file_state.h"

namespace interlock::sandbox::shadow {

// The folders whose changes are kept, held open. Paths are absolute, as commands see them. No link is followed, and
// nothing outside the folders is reached.
class Roots {
 public:
  void add(const std::string& path, Fd folder) { folders_[path] = std::move(folder); }
  // The innermost that holds `path`; empty if none does.
  std::string_view root_of(const std::string& path) const;

  // Sets errno if it fails.
  Fd open(const std::string& path, int flags) const;
  // Without reading a file.
  FileState look(const std::string& path) const;
  Strings list(const std::string& folder) const;
  // A regular file of at most `limit` bytes.
  std::optional<std::string> read(const std::string& path, size_t limit) const;
  // Not blocking, since a pipe may be there by now.
  Fd open_regular(const std::string& path) const;

 private:
  std::map<std::string, Fd, std::less<>> folders_;
};

// A path by which system calls reach an open file.
inline std::string path_to(const Fd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace interlock::sandbox::shadow
