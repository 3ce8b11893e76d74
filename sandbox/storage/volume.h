// An ext4 image with one folder that fscrypt encrypts. All of this needs root, and blocks.
//
// The image is mounted nowhere. Only descriptors hold its mounts, and only they hold its loop device, so however their
// processes end, the kernel unmounts it, wipes its key and frees the device.
#pragma once

#include <linux/fscrypt.h>
#include <sys/types.h>

#include <memory>

#include "base/crypto/crypto.h"
#include "base/os/files.h"

namespace interlock::sandbox {

struct Usage {
  int64_t size = 0;  // in bytes, as is the next
  int64_t used = 0;
};

class Volume {
 public:
  // The encrypted folder, within a mount.
  static constexpr const char* kFolder = "workspace";

  // Makes a sparse image, in place of any file of that name.
  static Result<void> format(const std::string& image, int64_t bytes);
  // Needs no key, and leaves `image` as it is.
  static Result<void> copy_larger(const std::string& image, const std::string& copy, int64_t bytes);
  // Without its key. It lags while the image is unlocked, and after a crash until it has been.
  static Result<Usage> usage_of(const std::string& image);

  // Waits a while if the image is still in use.
  static Result<std::unique_ptr<Volume>> unlock(const std::string& image, const SecretKey& key);
  // Close all that is open in it first.
  ~Volume();
  Volume(const Volume&) = delete;
  Volume& operator=(const Volume&) = delete;

  // It is made for `owner` the first time.
  Result<Fd> open_folder(uid_t owner) const;
  // Another mount, attached nowhere, for a sandbox to take.
  Result<Fd> mount() const;

 private:
  Volume() = default;
  Result<void> attach(const Fd& file);
  Result<void> add_key(const SecretKey& key);

  std::string image_;
  std::string device_path_;
  Fd device_;
  Fd mount_;
  Fd top_;
  fscrypt_key_specifier key_{};
};

// Runs one of the system's own programs, which sees `file` as /proc/self/fd/3. An error has what it printed.
Result<void> run_system_program(Strings argv, int file = -1);

}  // namespace interlock::sandbox
