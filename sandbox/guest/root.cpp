#include "sandbox/guest/root.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/places.h"
#include "sandbox/guest/spawn.h"

namespace interlock::sandbox::guest {
namespace {

void make_folders(const std::string& path, mode_t mode = 0755) {
  for (size_t slash = path.find('/', 1); slash != path.npos; slash = path.find('/', slash + 1)) {
    ::mkdir(path.substr(0, slash).c_str(), 0755);
  }
  if (::mkdir(path.c_str(), mode) == 0) ::chmod(path.c_str(), mode);
}

void mount_on(const std::string& target, const std::string& source, const char* type, const std::string& options = "") {
  if (::mount(source.c_str(), target.c_str(), type, type == nullptr ? MS_BIND : 0, options.c_str()) != 0) {
    fail("mount " + target);
  }
}

// A /dev of our own, since the one that gVisor makes has no size limit and offers more than commands need.
void build_devices() {
  const std::string dev = kRoot + "/dev";
  make_folders(kScratch + "/dev");
  make_folders(dev);
  mount_on(dev, kScratch + "/dev", nullptr);
  for (const std::string name : {"/null", "/zero", "/full", "/random", "/urandom", "/tty"}) {
    ::close(::creat((dev + name).c_str(), 0666));
    mount_on(dev + name, "/dev" + name, nullptr);
  }
  make_folders(dev + "/shm", 01777);
  make_folders(dev + "/pts");
  mount_on(dev + "/pts", "/dev/pts", nullptr);
  constexpr std::pair<const char*, const char*> kLinks[] = {{"/ptmx", "pts/ptmx"},
                                                            {"/fd", "/proc/self/fd"},
                                                            {"/stdin", "/proc/self/fd/0"},
                                                            {"/stdout", "/proc/self/fd/1"},
                                                            {"/stderr", "/proc/self/fd/2"}};
  for (const auto& [name, target] : kLinks) {
    if (::symlink(target, (dev + name).c_str()) != 0) fail("link " + dev + name);
  }
}

// Makes the image's folders that match `pattern`, beneath `folder`, in the upper layer. Their owner there is the one
// that counts, and this is far cheaper than changing it afterwards.
void claim_folders(const std::string& folder, std::string_view pattern) {
  ::mkdir((kUpperLayer + folder).c_str(), 0755);
  if (pattern.empty()) return;
  const std::string first(pattern.substr(0, pattern.find('/')));
  const std::string_view rest = pattern.substr(std::min(first.size() + 1, pattern.size()));
  if (first.find('*') == first.npos) {
    const std::string inner = folder + '/' + first;
    struct stat status{};
    if (::lstat((kImagePath + inner).c_str(), &status) == 0 && S_ISDIR(status.st_mode)) claim_folders(inner, rest);
    return;
  }
  DIR* listing = ::opendir((kImagePath + folder).c_str());
  if (listing == nullptr) return;
  for (const dirent* entry = ::readdir(listing); entry != nullptr; entry = ::readdir(listing)) {
    if (entry->d_type == DT_DIR && ::fnmatch(first.c_str(), entry->d_name, FNM_PERIOD) == 0)
      claim_folders(folder + '/' + entry->d_name, rest);
  }
  ::closedir(listing);
}

// Where pip, npm, gem, cpan and `make install` put things. An ordinary user could not write there otherwise.
void claim_system_folders() {
  struct stat status{};
  if (::stat((std::string(kImagePath) + "/usr").c_str(), &status) != 0 || status.st_uid == 0) return;
  for (const char* pattern :
       {"usr/*", "usr/local/*", "usr/local/lib/*/*-packages", "usr/local/lib/R/site-library", "usr/local/share/*",
        "usr/local/share/man/*", "usr/lib/node_modules", "usr/lib/python3/dist-packages", "usr/lib/pkgconfig",
        "usr/lib/x86_64-linux-gnu/pkgconfig", "usr/lib/aarch64-linux-gnu/pkgconfig", "usr/share/doc", "usr/share/fonts",
        "usr/share/man/man*", "usr/share/pkgconfig", "usr/share/bash-completion/completions", "etc/alternatives"}) {
    claim_folders("", pattern);
  }
}

Places& places() {
  static Places all;
  return all;
}

}  // namespace

void build_root(int scratch_mb) {
  mount_on(kScratch, "tmpfs", "tmpfs", "size=" + std::to_string(scratch_mb) + "m");
  make_folders(kUpperLayer);
  make_folders(kScratch + "/work");
  claim_system_folders();
  mount_on(kRoot, "overlay", "overlay",
           std::string("lowerdir=") + kImagePath + ",upperdir=" + kUpperLayer + ",workdir=" + kScratch + "/work");
  for (const std::string name : {"/proc", "/sys"}) {
    make_folders(kRoot + name);
    mount_on(kRoot + name, name, nullptr);
  }
  // gVisor lets anyone who can read these folders open init's descriptors again.
  make_folders(kScratch + "/nothing", 0555);
  for (const char* name : {"/proc/1/fd", "/proc/1/fdinfo", "/proc/1/task"})
    mount_on(kRoot + name, kScratch + "/nothing", nullptr);
  // A mount point cannot be moved, so no command can put other folders in the place of what is sealed in these.
  for (const std::string name : {"/etc", "/etc/interlock"}) {
    make_folders(kRoot + name);
    mount_on(kRoot + name, kRoot + name, nullptr);
  }
  build_devices();
  make_folders(kRoot + "/tmp", 01777);
  make_folders(kRoot + "/var/tmp", 01777);
  make_folders(kRoot + "/run");
}

void mount_slot(int slot, const std::string& path) { places().mount(kSlotsPath + ("/" + std::to_string(slot)), path); }

void provision(const Frame& frame) {
  const std::vector<std::string> fields = frame.fields(2);
  switch (static_cast<Provision>(frame.id)) {
    case Provision::file: return places().add_file(fields[0], fields[1], fields[0].starts_with(kOwnFiles));
    case Provision::link: return places().add_link(fields[0], fields[1]);
    case Provision::user: return run_commands_as(fields[0], fields[1]);
    case Provision::home: return places().add_home(fields[0]);
    case Provision::setting: return places().add_file(fields[0], fields[1], true);
    case Provision::state: return places().add_state(fields[0], fields[1]);
    case Provision::seal: return places().seal(fields[0]);
    case Provision::layer: return places().add_layer(fields[0]);
  }
  fail("understand the daemon");
}

Descriptor own_folder(const std::string& path) { return places().own_folder(path); }

bool scratch_is_full() {
  constexpr fsblkcnt_t kFewBlocks = 16;
  struct statfs space{};
  return ::statfs(kScratch.c_str(), &space) == 0 && space.f_bavail < kFewBlocks;
}

}  // namespace interlock::sandbox::guest
