#include "engine/tools/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/os/files.h"
#include "base/text/path.h"
#include "base/time/time.h"

namespace interlock::engine {
namespace {

constexpr int kMaxLinksFollowed = 40;
constexpr size_t kMaxNames = 8000;
constexpr size_t kMaxSettingsBytes = 256 << 10;
constexpr int64_t kNanosPerMilli = 1'000'000;
constexpr Millis kClockTick = 20;

}  // namespace

Disk::Stamp Disk::stamp_of(const std::string& path, Ask ask) {
  struct stat status{};
  if (::fstatat(AT_FDCWD, path.c_str(), &status, ask == Ask::link ? AT_SYMLINK_NOFOLLOW : 0) != 0) return {};
  // A link that is made anew often gets the inode of the old one.
  const bool is_timed = ask == Ask::content || S_ISLNK(status.st_mode);
  return {{status.st_mode, static_cast<int64_t>(status.st_ino),
           is_timed ? status.st_ctim.tv_sec * kSecond * kNanosPerMilli + status.st_ctim.tv_nsec : 0}};
}

const Disk::Stamp& Disk::note(const std::string& path, Ask ask) {
  const auto [entry, is_new] = stamps_.try_emplace({path, ask});
  Stamp& stamp = entry->second;
  if (is_new) stamp = stamp_of(path, ask);
  if (stamp && std::abs(wall_clock() - (*stamp)[2] / kNanosPerMilli) < kClockTick) saw_fresh_change_ = true;
  return stamp;
}

bool Disk::is_unchanged() const {
  return !saw_fresh_change_ && std::ranges::all_of(stamps_, [](const auto& entry) {
    return stamp_of(entry.first.first, entry.first.second) == entry.second;
  });
}

std::optional<Disk::Route> Disk::follow(const std::string& path) {
  Route route{"/"};
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    const std::string next = normal_path(join_path(route.end, name.empty() ? "." : name));
    const Stamp& stamp = note(next, Ask::link);
    if (!stamp) return {};
    if (!S_ISLNK((*stamp)[0])) {
      route.end = next;
      continue;
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t size = ::readlink(next.c_str(), target.data(), target.size());
    if (size <= 0 || ++links > kMaxLinksFollowed) return {};
    target.resize(static_cast<size_t>(size));
    if (target.starts_with('/')) route.end = "/";
    rest.insert(0, target + "/");
    route.links[next] = std::move(target);
  }
  return route;
}

std::optional<Strings> Disk::names_in(const std::string& folder) {
  note(folder, Ask::content);
  if (!Fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))) return {};
  return list_folder(folder, kMaxNames);
}

std::string Disk::read(const std::string& path) {
  const Stamp& stamp = note(path, Ask::content);
  if (!stamp || !S_ISREG((*stamp)[0])) return "";
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  return file ? read_all(file.get(), kMaxSettingsBytes, path).value_or("") : "";
}

}  // namespace interlock::engine
