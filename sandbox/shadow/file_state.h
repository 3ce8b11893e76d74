#pragma once

#include <sys/stat.h>

#include "base/text/text.h"

namespace interlock::sandbox::shadow {

// What is at one path at one moment.
struct FileState {
  enum class Kind : uint8_t { unknown, absent, file, folder, link, special };

  Kind kind = Kind::unknown;
  uint32_t mode = 0;  // never with a file's setuid or setgid bit
  uint32_t owner = 0;
  uint32_t group = 0;
  int64_t size = 0;
  int64_t inode = 0;
  int64_t names = 0;     // how many the inode has
  int64_t modified = 0;  // in nanoseconds, as is the next
  int64_t changed = 0;
  std::string target;  // of a link
  // The digest of each piece of a file, in a row, if it has been read.
  std::optional<std::string> chunks;
  // For git's index, a digest of what is staged. `git status` rewrites the file and leaves this as it is.
  std::string staged;

  static FileState of(const struct stat& status);
  static FileState of(int descriptor);
  static FileState none() { return {Kind::absent}; }

  bool is_file() const { return kind == Kind::file; }
  bool is_folder() const { return kind == Kind::folder; }
  bool is_absent() const { return kind == Kind::absent; }
  bool is_known() const { return kind != Kind::unknown; }

  // As the fields of a frame.
  static constexpr size_t kFields = 12;
  void write(Strings& fields) const;
  static FileState read(const std::string* fields);
};

// These three are false if either is unknown.
// Whether nothing shows that it has been touched, without reading it.
bool has_same_stamp(const FileState& one, const FileState& other);
// Files are compared by their digests if both have them, and otherwise by inode, size and time.
bool has_same_content(const FileState& one, const FileState& other);
bool is_same(const FileState& one, const FileState& other);

}  // namespace interlock::sandbox::shadow
