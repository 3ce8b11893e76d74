#include "sandbox/shadow/file_state.h"

#include <charconv>

#include "base/crypto/crypto.h"

namespace interlock::sandbox::shadow {
namespace {

constexpr std::string_view kUnread = "-";

// A command can set a time that is too far off to count in nanoseconds.
int64_t nanoseconds(const timespec& time) {
  constexpr int64_t kMostSeconds = 9'000'000'000;
  return std::clamp<int64_t>(time.tv_sec, -kMostSeconds, kMostSeconds) * 1'000'000'000 + time.tv_nsec;
}

template <typename T>
void read_number(const std::string& field, T& value) {
  std::from_chars(field.data(), field.data() + field.size(), value);
}

bool is_same_inode_unwritten(const FileState& one, const FileState& other) {
  return one.inode == other.inode && one.size == other.size && one.modified == other.modified;
}

}  // namespace

FileState FileState::of(const struct stat& status) {
  const mode_t type = status.st_mode;
  const Kind kind = S_ISREG(type)   ? Kind::file
                    : S_ISDIR(type) ? Kind::folder
                    : S_ISLNK(type) ? Kind::link
                                    : Kind::special;
  return {.kind = kind,
          .mode = static_cast<uint32_t>(type & (S_ISDIR(type) ? ALLPERMS : ACCESSPERMS)),
          .owner = status.st_uid,
          .group = status.st_gid,
          .size = status.st_size,
          .inode = static_cast<int64_t>(status.st_ino),
          .names = static_cast<int64_t>(status.st_nlink),
          .modified = nanoseconds(status.st_mtim),
          .changed = nanoseconds(status.st_ctim)};
}

FileState FileState::of(int descriptor) {
  struct stat status{};
  return ::fstat(descriptor, &status) == 0 ? of(status) : FileState();
}

void FileState::write(Strings& fields) const {
  fields.push_back(std::to_string(static_cast<int>(kind)));
  if (is_absent()) return;
  for (const int64_t number : std::initializer_list<int64_t>{mode, owner, group, size, inode, names, modified, changed})
    fields.push_back(std::to_string(number));
  fields.insert(fields.end(), {target, chunks ? to_hex(*chunks) : std::string(kUnread), staged});
}

FileState FileState::read(const std::string* fields) {
  FileState state;
  uint8_t number = 0;
  read_number(*fields++, number);
  if (number <= static_cast<uint8_t>(Kind::special)) state.kind = static_cast<Kind>(number);
  for (uint32_t* member : {&state.mode, &state.owner, &state.group}) read_number(*fields++, *member);
  for (int64_t* member : {&state.size, &state.inode, &state.names, &state.modified, &state.changed})
    read_number(*fields++, *member);
  state.mode &= state.is_folder() ? ALLPERMS : ACCESSPERMS;
  state.target = fields[0];
  if (state.is_file()) state.chunks = from_hex(fields[1]);
  state.staged = fields[2];
  return state;
}

bool has_same_stamp(const FileState& one, const FileState& other) {
  if (!one.is_file() || !other.is_file()) return is_same(one, other);
  return one.mode == other.mode && is_same_inode_unwritten(one, other);
}

bool has_same_content(const FileState& one, const FileState& other) {
  if (one.kind != other.kind || !one.is_known()) return false;
  if (!one.is_file()) return one.target == other.target;
  if (!one.staged.empty() && one.staged == other.staged) return true;
  return one.chunks && other.chunks ? one.chunks == other.chunks : is_same_inode_unwritten(one, other);
}

bool is_same(const FileState& one, const FileState& other) {
  return one.mode == other.mode && has_same_content(one, other);
}

}  // namespace interlock::sandbox::shadow
