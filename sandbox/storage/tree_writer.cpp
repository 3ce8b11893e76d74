#include "sandbox/storage/tree_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/crypto/crypto.h"
#include "base/os/path_overlay.h"
#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

std::string draft_name() { return ".interlock-" + random_id(12); }

// A ".." is sure only at the start, where it climbs the real folders above the link. After a name, it could climb out
// of wherever another link has led.
bool stays_inside(const Piece& link) {
  if (link.path.empty() || link.bytes.starts_with('/')) return false;
  auto room = std::ranges::count(link.path, '/');
  for (const std::string_view name : split(link.bytes, '/')) {
    if (name == ".." && room-- == 0) return false;
    if (name != ".." && name != "." && !name.empty()) room = 0;
  }
  return true;
}

Failure is_taken(const Location& location, const std::string& path) {
  return invalid("{} is there already; add --replace to write over it", printable(location.name(path)));
}

}  // namespace

Result<Location> destination_of(Location to, const std::string& name, bool is_folder, bool replace) {
  if (is_folder || open_beneath(to.root, to.path, O_PATH | O_DIRECTORY)) to.path = path_beneath(to.path, name);
  const Fd found = open_beneath(to.root, to.path, O_PATH);
  if (!found && errno != ENOENT) return to.failure("write");
  if (found && !replace && !open_beneath(to.root, to.path, O_PATH | O_DIRECTORY)) return is_taken(to, "");
  return to;
}

Result<void> TreeWriter::write(Pieces& pieces) {
  for (Piece& piece : pieces) {
    if (piece.kind == Piece::Kind::link && options_.confine_links && !stays_inside(piece))
      piece = {Piece::Kind::left_out, piece.path, "it is a link that may lead out of the copy, to " + piece.bytes};
    TRY(write_one(piece));
  }
  return {};
}

Result<void> TreeWriter::finish() const {
  if (file_) return invalid("the copy ended in the middle of {}", printable(to_.name(path_)));
  return {};
}

void TreeWriter::note(Made made) {
  if (options_.undoable) made_.push_back(std::move(made));
}

void TreeWriter::keep() {
  for (const Made& made : std::exchange(made_, {})) {
    if (!made.backup.empty())
      ::unlinkat(open_beneath(to_.root, made.folder, O_PATH | O_DIRECTORY).get(), made.backup.c_str(), 0);
  }
}

// A folder in which somebody else has put something meanwhile stays.
void TreeWriter::undo() {
  file_ = Fd();
  drop_draft();
  for (; !made_.empty(); made_.pop_back()) {
    const Made& made = made_.back();
    const Fd folder = open_beneath(to_.root, made.folder, O_PATH | O_DIRECTORY);
    ::unlinkat(folder.get(), made.name.c_str(), made.is_folder ? AT_REMOVEDIR : 0);
    if (!made.backup.empty()) ::renameat(folder.get(), made.backup.c_str(), folder.get(), made.name.c_str());
  }
}

bool TreeWriter::rename_draft() {
  const int folder = parent_.get();
  struct stat old{};
  const bool is_there = ::fstatat(folder, name_.c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0;
  if (options_.undoable && is_there && !S_ISDIR(old.st_mode)) {
    const std::string backup = draft_name();
    if (::renameat(folder, name_.c_str(), folder, backup.c_str()) != 0) return false;
    note({above_, name_, false, backup});
  }
  if (::renameat(folder, draft_.c_str(), folder, name_.c_str()) != 0) return false;
  if (!is_there) note({above_, name_});
  return true;
}

Result<void> TreeWriter::write_one(const Piece& piece) {
  using Kind = Piece::Kind;
  if (piece.kind == Kind::data || piece.kind == Kind::end) {
    if (!file_) return invalid("a file's data must follow its \"file\" piece");
    return piece.kind == Kind::data ? add_data(piece) : end_file(piece);
  }
  TRY(finish());
  if (piece.kind == Kind::left_out) return {};
  TRY(enter_parent(piece.path));
  if (piece.kind == Kind::folder) return make_folder(piece);
  if (piece.kind == Kind::file) return begin_file(piece);
  if (piece.kind == Kind::hard_link) return add_name(piece);
  if (contains(piece.bytes, '\0')) return invalid("a link's target holds no NUL");
  return put_in_place([&](const char* name) { return ::symlinkat(piece.bytes.c_str(), parent_.get(), name); });
}

Result<void> TreeWriter::enter_parent(const std::string& path) {
  const std::string whole = path_beneath(to_.path, path);
  above_ = parent_path(whole);
  path_ = path;
  name_ = whole.empty() ? "." : file_name(whole);
  parent_ = open_beneath(to_.root, above_, O_PATH | O_DIRECTORY);
  if (!parent_ && errno == ENOENT && path.empty()) {
    parent_ = open_beneath(to_.root, "", O_PATH | O_DIRECTORY);
    std::string reached;
    for (const std::string_view part : split(above_, '/')) {
      const std::string name(part);
      const bool is_new = ::mkdirat(parent_.get(), name.c_str(), 0755) == 0;
      if (!is_new && errno != EEXIST) return to_.failure("write", path);
      if (is_new) note({reached, name, true});
      reached = path_beneath(reached, name);
      parent_ = open_beneath(parent_.get(), name, O_PATH | O_DIRECTORY);
      if (!parent_) break;
    }
  }
  return parent_ ? Result<void>() : to_.failure("write", path);
}

Result<void> TreeWriter::make_folder(const Piece& piece) {
  const bool is_new = ::mkdirat(parent_.get(), name_.c_str(), 0700) == 0;
  if (!is_new && errno != EEXIST) return to_.failure("create", path_);
  if (is_new) note({above_, name_, true});
  const Fd folder = open_beneath(parent_.get(), name_, (is_new ? O_RDONLY : O_PATH) | O_DIRECTORY);
  if (!folder) return to_.failure("create", path_);
  // Some file systems have no modes.
  if (is_new) ::fchmod(folder.get(), (static_cast<mode_t>(piece.mode) & ~options_.mask) | 0700);
  return {};
}

Result<void> TreeWriter::begin_file(const Piece& piece) {
  struct stat status{};
  if (!options_.replace && ::fstatat(parent_.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
    return is_taken(to_, path_);
  file_ = Fd(::openat(parent_.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!file_ && errno == EOPNOTSUPP) {
    draft_ = draft_name();
    file_ = Fd(::openat(parent_.get(), draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  }
  if (!file_) return to_.failure("write", path_);
  ::fchmod(file_.get(), static_cast<mode_t>(piece.mode) & ~options_.mask);
  modified_ = piece.modified;
  return {};
}

Result<void> TreeWriter::add_data(const Piece& piece) {
  for (size_t done = 0; done < piece.bytes.size();) {
    const ssize_t size =
        ::pwrite(file_.get(), &piece.bytes[done], piece.bytes.size() - done, piece.offset + static_cast<off_t>(done));
    if (size < 0) return to_.failure("write", path_);
    done += size;
  }
  return {};
}

Result<void> TreeWriter::end_file(const Piece& piece) {
  const Fd file = std::move(file_);
  if (::ftruncate(file.get(), piece.offset) != 0) return to_.failure("write", path_);
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, {modified_ / 1'000'000'000, modified_ % 1'000'000'000}}};
  if (modified_ != 0) ::futimens(file.get(), times.data());
  if (!draft_.empty()) {
    if (!rename_draft()) return to_.failure("write", path_);
    draft_.clear();
    return {};
  }
  return link_in_place(file);
}

Result<void> TreeWriter::add_name(const Piece& piece) {
  const Fd first = open_beneath(to_.root, path_beneath(to_.path, piece.bytes), O_PATH);
  if (!first) return to_.failure("link to", piece.bytes);
  return link_in_place(first);
}

Result<void> TreeWriter::link_in_place(const Fd& file) {
  const std::string opened = fmt::format("/proc/self/fd/{}", file.get());
  return put_in_place(
      [&](const char* name) { return ::linkat(AT_FDCWD, opened.c_str(), parent_.get(), name, AT_SYMLINK_FOLLOW); });
}

Result<void> TreeWriter::put_in_place(const std::function<int(const char*)>& make) {
  if (make(name_.c_str()) == 0) {
    note({above_, name_});
    return {};
  }
  if (errno != EEXIST) return to_.failure("write", path_);
  if (!options_.replace) return is_taken(to_, path_);
  draft_ = draft_name();
  const bool placed = make(draft_.c_str()) == 0 && rename_draft();
  const Result<void> result = placed ? Result<void>() : to_.failure("write", path_);
  drop_draft();  // a rename leaves it if both names are of one file
  return result;
}

void TreeWriter::drop_draft() {
  if (!draft_.empty()) ::unlinkat(parent_.get(), std::exchange(draft_, "").c_str(), 0);
}

}  // namespace interlock::sandbox
