#include "sandbox/storage/tree_reader.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <memory>

#include "base/os/path_overlay.h"
#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kBatchBytes = 1 << 20;
constexpr off_t kDataBytes = 256 << 10;
constexpr int64_t kLatestSecond = 9'000'000'000;

}  // namespace

std::string Location::name(const std::string& inside) const { return join_path(root_name, path_beneath(path, inside)); }

Failure Location::failure(std::string_view action, const std::string& inside) const {
  const int error = errno;
  const std::string shown = printable(name(inside));
  if (error == ELOOP) return invalid("{} is or lies behind a link, and a copy follows none; name the real path", shown);
  errno = error;
  return system_failure(action, shown);
}

Result<Pieces> TreeReader::next() {
  Pieces pieces;
  for (size_t bytes = 0; (file_ || !unvisited_.empty()) && bytes < kBatchBytes && pieces.size() < kMaxPieces;) {
    if (file_) {
      TRY_SET(pieces.emplace_back(), read_on());
    } else {
      const std::string path = std::move(unvisited_.back());
      unvisited_.pop_back();
      TRY_SET(pieces.emplace_back(), visit(path));
    }
    bytes += pieces.back().path.size() + pieces.back().bytes.size();
  }
  return pieces;
}

Result<Piece> TreeReader::visit(const std::string& path) {
  using enum Piece::Kind;
  if (is_within(from_.name(path), spared_)) return Piece{left_out, path, "it is Interlock's own home"};
  // The top must be no link: whoever named it meant what it leads to.
  const Fd entry = open_beneath(from_.root, path_beneath(from_.path, path), O_PATH | (path.empty() ? 0 : O_NOFOLLOW));
  if (!entry && errno == ENOENT && !path.empty()) return Piece{left_out, path, "it was deleted during the copy"};
  struct stat status{};
  if (!entry || ::fstat(entry.get(), &status) != 0) return from_.failure("read", path);
  Piece piece{.path = path, .mode = status.st_mode & 0777};
  if (S_ISDIR(status.st_mode)) return visit_folder(std::move(piece));
  if (S_ISREG(status.st_mode)) return visit_file(std::move(piece));
  if (!S_ISLNK(status.st_mode)) return Piece{left_out, path, "it is a pipe, a socket or a device"};
  std::string target(PATH_MAX, '\0');
  const ssize_t size = ::readlinkat(entry.get(), "", target.data(), target.size());
  if (size < 0) return from_.failure("read", path);
  return Piece{link, path, target.substr(0, size)};
}

Result<Piece> TreeReader::visit_folder(Piece piece) {
  Fd folder = open_beneath(from_.root, path_beneath(from_.path, piece.path), O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(folder ? ::fdopendir(folder.get()) : nullptr, ::closedir);
  if (!listing) return from_.failure("read", piece.path);
  folder.release();
  Strings paths;
  while (true) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());
    if (entry == nullptr) break;
    const std::string name = entry->d_name;
    if (name != "." && name != "..") paths.push_back(path_beneath(piece.path, name));
  }
  if (errno != 0) return from_.failure("read", piece.path);
  std::ranges::sort(paths);
  unvisited_.insert(unvisited_.end(), paths.rbegin(), paths.rend());
  return piece;
}

Result<Piece> TreeReader::visit_file(Piece piece) {
  // A pipe may have taken its place by now.
  Fd file = open_beneath(from_.root, path_beneath(from_.path, piece.path), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return from_.failure("read", piece.path);
  if (!S_ISREG(status.st_mode)) return Piece{Piece::Kind::left_out, piece.path, "it was replaced during the copy"};
  if (status.st_nlink > 1) {
    const auto [first, is_new] = first_names_.emplace(std::pair(status.st_dev, status.st_ino), piece.path);
    if (!is_new) return Piece{Piece::Kind::hard_link, piece.path, first->second};
  }
  piece.kind = Piece::Kind::file;
  piece.modified =
      std::clamp<int64_t>(status.st_mtim.tv_sec, 0, kLatestSecond) * 1'000'000'000 + status.st_mtim.tv_nsec;
  file_ = std::move(file);
  file_path_ = piece.path;
  offset_ = 0;
  size_ = status.st_size;
  return piece;
}

// Holes are passed over, since a small storage can hold a file of terabytes.
Result<Piece> TreeReader::read_on() {
  const off_t data = ::lseek(file_.get(), offset_, SEEK_DATA);
  offset_ = std::min(data >= 0 ? data : errno == ENXIO ? size_ : offset_, size_);
  const off_t hole = ::lseek(file_.get(), offset_, SEEK_HOLE);
  const off_t until = hole > offset_ ? std::min(hole, size_) : size_;
  Piece piece{Piece::Kind::data, "", std::string(std::min(until - offset_, kDataBytes), '\0'), offset_};
  const ssize_t size = ::pread(file_.get(), piece.bytes.data(), piece.bytes.size(), offset_);
  if (size < 0) return from_.failure("read", file_path_);
  piece.bytes.resize(size);
  offset_ += size;
  if (size > 0) return piece;
  file_ = Fd();
  return Piece{.kind = Piece::Kind::end, .offset = offset_};
}

}  // namespace interlock::sandbox
