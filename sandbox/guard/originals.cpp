#include "sandbox/guard/originals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/crypto/crypto.h"

namespace interlock::sandbox {

constexpr size_t kMaxVersionBytes = 8 << 20;
constexpr size_t kMaxKeptBytes = 128 << 20;

std::string held_name(const std::string& path) { return fmt::format("{}{}", file_name(path).substr(0, 200), kHeld); }

Strings just_set_aside(const Tree& tree, const std::string& path) {
  constexpr int64_t kMomentSeconds = 5;
  constexpr size_t kMaxNames = 10'000;
  const std::string folder = parent_path(tree.full(path));
  const Fd opened = tree.open(folder, O_PATH | O_DIRECTORY);
  Strings found;
  for (const std::string& name : list_folder(fmt::format("/proc/self/fd/{}", opened.get()), kMaxNames)) {
    struct stat status{};
    if (name.starts_with(held_name(path)) && tree.look(join_path(folder, name), status) &&
        status.st_ctim.tv_sec >= file_clock() / kNanosPerSecond - kMomentSeconds) {
      found.push_back(join_path(folder, name));
    }
  }
  return found;
}

std::optional<Version> Version::of(const Tree& tree, const std::string& path) {
  // Before the content, so that a change in the meantime is looked at too.
  Version version{.signature = signature_of(tree, path)};
  if (!tree.look(path, version.status) || S_ISDIR(version.status.st_mode)) return {};
  if (S_ISREG(version.status.st_mode)) version.content = read_regular(tree, path, kMaxVersionBytes);
  std::array<char, PATH_MAX> target;
  const ssize_t size = version.is_link() ? ::readlink(tree.on_disk(path).c_str(), target.data(), target.size()) : -1;
  if (size >= 0) version.content.emplace(target.data(), size);
  return version;
}

void Originals::keep(const std::string& path, Version version) {
  forget(path);
  if (version.content && bytes_ + version.content->size() > kMaxKeptBytes) version.content.reset();
  bytes_ += version.content ? version.content->size() : 0;
  kept_[path] = std::move(version);
}

void Originals::forget(const std::string& path) {
  for (const std::string& name : within(path)) {
    const Version version = std::move(kept_.extract(name).mapped());
    bytes_ -= version.content ? version.content->size() : 0;
  }
}

const Version* Originals::find(const std::string& path) const {
  const auto found = kept_.find(path);
  return found != kept_.end() ? &found->second : nullptr;
}

Strings Originals::changed() const {
  Strings paths;
  for (const auto& [path, version] : kept_) {
    const std::string signature = signature_of(tree_, path);
    if (!signature.empty() && signature != version.signature) paths.push_back(path);
  }
  return paths;
}

Strings Originals::missing() const {
  Strings paths;
  for (const auto& [path, version] : kept_) {
    if (signature_of(tree_, path).empty()) paths.push_back(path);
  }
  return paths;
}

bool Originals::take_back(const std::string& path) {
  struct stat status{};
  if (tree_.look(path, status) && !set_aside(path)) return false;
  const auto original = kept_.find(path);
  if (original != kept_.end() && restore(path, original->second))
    original->second.signature = signature_of(tree_, path);
  return true;
}

bool Originals::replace(const std::string& path, const Version& version) const {
  const std::string draft = fmt::format("{}{}-{}", path, kHeld, random_id(6));
  const Fd folder = tree_.open(parent_path(tree_.full(path)), O_PATH | O_DIRECTORY);
  return restore(draft, version) && ::renameat(folder.get(), std::string(file_name(draft)).c_str(), folder.get(),
                                               std::string(file_name(path)).c_str()) == 0;
}

bool Originals::set_aside(const std::string& path) const {
  const Fd folder = tree_.open(parent_path(tree_.full(path)), O_PATH | O_DIRECTORY);
  const std::string name(file_name(path));
  // A command could have taken the plain name, to make this fail.
  for (const std::string& held : {held_name(path), fmt::format("{}-{}", held_name(path), random_id(6))}) {
    if (folder && ::renameat2(folder.get(), name.c_str(), folder.get(), held.c_str(), RENAME_NOREPLACE) == 0)
      return true;
  }
  return false;
}

bool Originals::restore(const std::string& path, const Version& version) const {
  if (!version.content) return false;
  Fd folder = tree_.open("", O_PATH | O_DIRECTORY);
  const std::vector<std::string_view> parts = split(path, '/');
  for (size_t at = 0; at + 1 < parts.size(); ++at) {
    const std::string part(parts[at]);
    ::mkdirat(folder.get(), part.c_str(), 0755);
    folder = open_beneath(folder.get(), part, O_PATH | O_DIRECTORY);
  }
  const std::string name(parts.back());
  if (version.is_link()) return ::symlinkat(version.content->c_str(), folder.get(), name.c_str()) == 0;
  const Fd file(::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return file && write_all(file.get(), *version.content) &&
         ::fchmod(file.get(), version.status.st_mode & ACCESSPERMS) == 0;
}

}  // namespace interlock::sandbox
