#include "rules/shell/words/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/path_overlay.h"
#include "base/text/path.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxPathBytes = 4096;
constexpr size_t kMaxFolderBytes = 1024;
constexpr size_t kMaxSmallFileBytes = 256 << 10;

// ".." stays, since what it means depends on links.
std::string without_dots(std::string_view path) {
  std::string result;
  for (const std::string_view name : split(path, '/')) {
    if (!name.empty() && name != ".") (result += '/') += name;
  }
  return result.empty() ? "/" : result;
}

}  // namespace

Strings locate(const Field& name, const Folders& folders) {
  if (name.kind == Field::Kind::unknown || name.text.size() > kMaxPathBytes) return {};
  Strings paths;
  for (const std::string& folder : name.text.starts_with('/') ? Folders{"/"} : folders) {
    std::string path = without_dots(join_path(folder, name.text));
    // These lead somewhere else for the command than they do for us.
    if (is_among(path, "/proc/*/cwd /proc/*/cwd/* /proc/*/fd/* /dev/fd/*")) return {};
    add_once(paths, path);
  }
  return paths;
}

Folders enter(const Field& name, const Folders& folders) {
  Folders result = locate(name, folders);
  const auto too_long = [](const std::string& path) { return path.size() > kMaxFolderBytes; };
  return name.known() && std::ranges::none_of(result, too_long) ? result : Folders();
}

bool is_descriptor(const Field& name) {
  const std::string_view path = name.text;
  if (!name.known()) return false;
  const bool numbered = is_among(parent_path(path), "/dev/fd /proc/self/fd") && parse_count(file_name(path));
  return numbered || is_among(path, "/dev/stdin /dev/stdout /dev/stderr /dev/tty");
}

bool is_file(const std::string& path) { return exists(path) && !is_folder(path); }

bool is_one_file(const Field& name, const Folders& folders) {
  const Strings paths = locate(name, folders);
  return name.known() && paths.size() == 1 && is_file(paths[0]);
}

std::optional<std::string> read_regular(const std::string& path) {
  struct stat status{};
  const std::string target = PathOverlay::target_of(path);
  if (::stat(target.c_str(), &status) != 0) return exists(path) ? std::nullopt : std::optional<std::string>("");
  if (!S_ISREG(status.st_mode)) return {};
  const Fd file(::open(target.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (static_cast<size_t>(status.st_size) > kMaxSmallFileBytes) return {};
  std::string text(status.st_size, '\0');
  if (::read(file.get(), text.data(), text.size()) != status.st_size) return {};
  return text;
}

void add_file(Part& part, const Field& name, const Folders& folders, FileUse::Action action, FileUse::Reach reach) {
  const bool device = name.known() && is_among(name.text, "/dev/null /dev/zero /dev/random /dev/urandom");
  if (name.is("") || ((device || is_descriptor(name)) && action != FileUse::Action::remove)) return;
  const bool beneath = name.kind == Field::Kind::beneath;
  const size_t first = part.files.size();
  FileUse::Members members{.reach = reach};
  if (beneath) reach = FileUse::Reach::some;
  const Strings paths = locate(name, folders);
  if (paths.empty()) part.files.push_back({action, reach, shorten(name.text, kMaxPathBytes), false});
  for (const std::string& path : paths) {
    const bool plain = reach != FileUse::Reach::file && action != FileUse::Action::write && is_file(path);
    part.files.push_back({action, plain ? FileUse::Reach::file : reach, path});
  }
  // What is deleted as "out/$NAME" is taken to lie in out/.
  const size_t slash = name.kind == Field::Kind::unknown ? name.start().rfind('/') : std::string_view::npos;
  if (action == FileUse::Action::remove && slash != std::string_view::npos) {
    for (const std::string& path : locate({name.text.substr(0, slash) + "/*"}, folders)) {
      part.files[first].reach = FileUse::Reach::some;
      part.files.push_back({action, reach, path});
    }
  }
  if (!name.values) return;
  for (const std::string& value : *name.values) append(members.paths, locate({value}, folders));
  std::ranges::sort(members.paths);
  part.files[first].members = std::make_shared<const FileUse::Members>(std::move(members));
}

}  // namespace interlock::rules::shell
