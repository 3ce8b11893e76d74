#include "sandbox/storage/volume.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/os/path_overlay.h"
#include "base/os/process.h"
#include "base/os/user.h"

namespace interlock::sandbox {
namespace {

constexpr int64_t kBlockBytes = 4096;
constexpr auto kReleasePatience = std::chrono::seconds(8);
constexpr int kDeviceTries = 1000;
// Named in full, so that an image does not depend on this machine's mke2fs.conf.
constexpr const char* kFeatures =
    "none,has_journal,extent,huge_file,flex_bg,metadata_csum,64bit,dir_nlink,extra_isize,sparse_super,large_file,"
    "filetype,dir_index,ext_attr,encrypt";

// A loop device keeps the lock for as long as it has the file. Two mounts of one image would corrupt it, and the
// sandboxes of a daemon that was killed take a moment to go.
Result<Fd> claim_image(const std::string& image) {
  Fd file(::open(image.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return system_failure("open", image);
  const auto until = std::chrono::steady_clock::now() + kReleasePatience;
  while (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return system_failure("lock", image);
    if (std::chrono::steady_clock::now() > until)
      return unavailable("another process is using {}; try again when it has finished", image);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return file;
}

Failure without_loop_devices(std::string_view path) {
  return unavailable("{}; give the daemon loop devices, or set plaintext = true under [storage]",
                     system_failure("use", path).value().message);
}

}  // namespace

Result<void> run_system_program(Strings argv, int file) {
  const std::string name = argv[0];
  argv[0] = find_system_program(name);
  if (argv[0].empty()) return unavailable("{} was not found; scripts/setup installs it", name);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("start", name);
  Fd reading(ends[0]);
  Fd writing(ends[1]);
  TRY_SET(Child child, Child::start({std::move(argv), {"LC_ALL=C"}, {-1, -1, writing.get(), file}}));
  writing = Fd();
  const std::string said = read_all(reading.get(), 1 << 16, name).value_or("");
  reading = Fd();
  if (child.wait() == 0) return {};
  return unavailable("{} failed: {}", name, printable(shorten(trim(said), 400)));
}

Result<void> Volume::format(const std::string& image, int64_t bytes) {
  // A new inode, since the mke2fs of a daemon that was killed may still be writing to the old one.
  ::unlink(image.c_str());
  const Fd file(::open(image.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || ::ftruncate(file.get(), bytes) != 0) return system_failure("create", image);
  // A hole reads as zeros, so no table needs clearing.
  return run_system_program(
      {"mke2fs", "-q", "-F", "-b", std::to_string(kBlockBytes), "-I", "256", "-i", "8192", "-m", "0", "-O", kFeatures,
       "-E", "lazy_itable_init=1,lazy_journal_init=1,nodiscard", "/proc/self/fd/3"},
      file.get());
}

// Growing in place needs CAP_SYS_RESOURCE while it is mounted, and does not survive a crash while it is not.
Result<void> Volume::copy_larger(const std::string& image, const std::string& copy, int64_t bytes) {
  TRY_SET(const Fd claimed, claim_image(image));
  ::unlink(copy.c_str());
  const Fd file(::open(copy.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return system_failure("create", copy);
  TRY(run_system_program({"cp", "--sparse=always", "--", image, "/proc/self/fd/3"}, file.get()));
  TRY(run_system_program({"e2fsck", "-p", "/proc/self/fd/3"}, file.get()));
  return run_system_program({"resize2fs", "-f", "/proc/self/fd/3", fmt::format("{}K", bytes >> 10)}, file.get());
}

// The places of the fields are those of ext4's superblock. At most 4 TiB needs none of their upper halves.
Result<Usage> Volume::usage_of(const std::string& image) {
  std::array<uint32_t, 256> words{};
  const Fd file(::open(image.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!file || ::pread(file.get(), words.data(), sizeof(words), 1024) < 0) return system_failure("read", image);
  const auto field = [&](size_t offset) -> int64_t { return le32toh(words[offset / 4]); };
  if ((field(0x38) & 0xffff) != 0xef53) return unavailable("{} is damaged; put back a copy of it", image);
  const int64_t blocks = field(0x4);
  return Usage{blocks * kBlockBytes, std::max<int64_t>(blocks - field(0xc) - field(0x248), 0) * kBlockBytes};
}

Result<void> Volume::attach(const Fd& file) {
  const Fd control(::open("/dev/loop-control", O_RDWR | O_CLOEXEC));
  loop_config config{};
  config.fd = static_cast<uint32_t>(file.get());
  config.info.lo_flags = LO_FLAGS_AUTOCLEAR;
  // Whoever asks at the same time is offered the same device.
  for (int tries = 0; tries < kDeviceTries; ++tries) {
    const int number = control ? ::ioctl(control.get(), LOOP_CTL_GET_FREE) : -1;
    if (number < 0) return without_loop_devices("/dev/loop-control");
    device_path_ = fmt::format("/dev/loop{}", number);
    device_ = Fd(::open(device_path_.c_str(), O_RDWR | O_CLOEXEC));
    if (device_ && ::ioctl(device_.get(), LOOP_CONFIGURE, &config) == 0) return {};
    if (errno != EBUSY && errno != ENXIO) break;
  }
  return without_loop_devices(device_path_);
}

Result<Fd> Volume::mount() const {
  const Fd context(::fsopen("ext4", FSOPEN_CLOEXEC));
  const auto set = [&](const char* key, const char* value = nullptr) {
    return ::fsconfig(context.get(), value != nullptr ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, key, value, 0) == 0;
  };
  // With `discard`, what is deleted inside becomes a hole again.
  const bool made = context && set("source", device_path_.c_str()) && set("discard") && set("noinit_itable") &&
                    set("errors", "remount-ro") &&
                    ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0;
  Fd mounted(made ? ::fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV) : -1);
  if (mounted) return mounted;
  const char* fix = errno == EPERM || errno == ENODEV
                        ? "let the daemon mount ext4, or set plaintext = true under [storage]"
                        : "check it with e2fsck";
  return unavailable("{}; {}", system_failure("mount", image_).value().message, fix);
}

Result<void> Volume::add_key(const SecretKey& key) {
  // Older kernels want all 64 bytes for AES-256-XTS.
  const std::array halves = {key.derive("fscrypt, first half"), key.derive("fscrypt, second half")};
  fscrypt_add_key_arg head{};
  head.key_spec.type = FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER;
  head.raw_size = FSCRYPT_MAX_KEY_SIZE;
  std::array<char, sizeof(head) + FSCRYPT_MAX_KEY_SIZE> argument{};
  std::memcpy(argument.data(), &head, sizeof(head));
  char* next = &argument[sizeof(head)];
  for (const SecretKey& half : halves) next = std::ranges::copy(half.bytes(), next).out;
  const bool added = ::ioctl(top_.get(), FS_IOC_ADD_ENCRYPTION_KEY, argument.data()) == 0;
  if (added) std::memcpy(&key_, argument.data(), sizeof(key_));
  ::explicit_bzero(argument.data(), argument.size());
  if (added) return {};
  return unavailable("{}; use a kernel with CONFIG_FS_ENCRYPTION, or set plaintext = true under [storage]",
                     system_failure("unlock", image_).value().message);
}

Result<std::unique_ptr<Volume>> Volume::unlock(const std::string& image, const SecretKey& key) {
  TRY_SET(const Fd file, claim_image(image));
  std::unique_ptr<Volume> volume(new Volume);
  volume->image_ = image;
  TRY(volume->attach(file));
  TRY_SET(volume->mount_, volume->mount());
  volume->top_ = open_beneath(volume->mount_.get(), "", O_RDONLY | O_DIRECTORY);
  if (!volume->top_) return system_failure("open", image);
  TRY(volume->add_key(key));
  return volume;
}

Result<Fd> Volume::open_folder(uid_t owner) const {
  if (::mkdirat(top_.get(), kFolder, 0700) != 0 && errno != EEXIST) return system_failure("write to", image_);
  Fd folder = open_beneath(top_.get(), kFolder, O_RDONLY | O_DIRECTORY);
  fscrypt_policy_v2 policy{};
  policy.version = FSCRYPT_POLICY_V2;
  policy.contents_encryption_mode = FSCRYPT_MODE_AES_256_XTS;
  policy.filenames_encryption_mode = FSCRYPT_MODE_AES_256_CTS;
  policy.flags = FSCRYPT_POLICY_FLAGS_PAD_32;
  std::memcpy(policy.master_key_identifier, key_.u.identifier, sizeof(policy.master_key_identifier));
  // For a folder that has a policy, this checks that it is the same. A folder with files and no policy is refused.
  if (!folder || ::ioctl(folder.get(), FS_IOC_SET_ENCRYPTION_POLICY, &policy) != 0) {
    if (errno == EEXIST) return unavailable("{} was made with another key; put back this agent's own image", image_);
    return system_failure("encrypt", image_);
  }
  struct stat status{};
  if (::fstat(folder.get(), &status) != 0 ||
      (status.st_uid != owner && ::fchown(folder.get(), owner, User::of(owner).gid) != 0)) {
    return system_failure("hand over", image_);
  }
  return folder;
}

// If this fails, the key still goes with the last mount.
Volume::~Volume() {
  fscrypt_remove_key_arg removal{};
  removal.key_spec = key_;
  if (key_.type != 0) ::ioctl(top_.get(), FS_IOC_REMOVE_ENCRYPTION_KEY_ALL_USERS, &removal);
}

}  // namespace interlock::sandbox
