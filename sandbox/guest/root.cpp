#include "sandbox/guest/root.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "sandbox/guest/channel.h"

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

}  // namespace

void build_root(int scratch_mb) {
  mount_on(kScratch, "tmpfs", "tmpfs", "size=" + std::to_string(scratch_mb) + "m");
  make_folders(kUpperLayer);
  make_folders(kScratch + "/work");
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
  build_devices();
  make_folders(kRoot + "/tmp", 01777);
  make_folders(kRoot + "/var/tmp", 01777);
  make_folders(kRoot + "/run");
}

void mount_slot(int slot, const std::string& path) {
  make_folders(kRoot + path);
  mount_on(kRoot + path, kSlotsPath + ("/" + std::to_string(slot)), nullptr);
}

// A path that ends in a slash makes a folder. What is there already is kept.
static void provide_file(const std::string& path, const std::string& content) {
  make_folders(kRoot + path.substr(0, path.rfind('/')));
  if (path.ends_with('/')) return;
  const int file = ::open((kRoot + path).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) return;
  if (::write(file, content.data(), content.size()) < 0) fail("write " + path);
  ::close(file);
}

void provision(const Frame& frame) {
  const std::vector<std::string> fields = frame.fields(2);
  provide_file(fields[0], fields[1]);
}

bool scratch_is_full() {
  constexpr fsblkcnt_t kFewBlocks = 16;
  struct statfs space{};
  return ::statfs(kScratch.c_str(), &space) == 0 && space.f_bavail < kFewBlocks;
}

}  // namespace interlock::sandbox::guest
