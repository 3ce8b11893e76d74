// Files and descriptors, with every failure returned. What is made here is for the owner's eyes only.
#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Refuses a file of more than `limit` bytes.
Result<std::string> read_file(const std::string& path, size_t limit);
// The same, through `decode_text`.
Result<std::string> read_text_file(const std::string& path, size_t limit);
Result<std::string> read_all(int fd, size_t limit, std::string_view name);
Result<void> write_all(int fd, std::string_view bytes);
Result<void> write_file(const std::string& path, std::string_view bytes);
// After a crash the file holds either its old content or all of the new.
Result<void> write_file_durably(const std::string& path, std::string_view bytes);

// Fails, with errno set, if any part of `path` is a symbolic link.
Fd open_without_links(const std::string& path, int flags);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
// The first `limit` names in a folder, sorted; none if it cannot be read.
Strings list_folder(const std::string& path, size_t limit);
Result<void> make_folders(const std::string& path);
// A new folder under $TMPDIR or /tmp.
Result<std::string> make_scratch_folder(std::string_view prefix);
// As far as it can. Follows no link.
void remove_tree(const std::string& path);

// The absolute path that `path` leads to, through links and "..", whether or not its last parts exist.
std::string resolve_path(std::string_view path);
std::string current_folder();

}  // namespace interlock
