// The key that wraps every other in the keyring, and its file. docs/keys.md describes both.
#pragma once

#include "audit/keys/key_service.h"
#include "base/crypto/crypto.h"

namespace interlock::audit {

// What keys/master.key says. Reading it runs nothing. It is always replaced whole, so a crash leaves a file that opens
// every key.
struct MasterFile {
  std::string id;  // a hash of the key
  std::optional<KeyService> service;
  std::string kept;      // the key as the service wrapped it, or in the clear
  std::string previous;  // during a rotation: the old key, sealed under this one

  static Result<MasterFile> read(const std::string& home);
  // Overwrites what the old file held, as far as the filesystem lets it.
  Result<void> write(const std::string& home) const;
  // Removes what a crash left of a file that never took the place of this one.
  static void discard_draft(const std::string& home);
};

class MasterKey {
 public:
  // A random one. With a service, only once that has wrapped it and given it back.
  static Result<MasterKey> make(const std::optional<KeyService>& service, const std::atomic<bool>* cancelled = nullptr);
  // A process asks the service only once for each key, so a daemon goes on working without it.
  static Result<MasterKey> unlock(const MasterFile& file);

  // This key, during and after the rotation in which it takes over.
  MasterKey with_previous(const MasterKey& old) const;
  MasterKey without_previous() const;
  Result<void> save(const std::string& home) const;

  const SecretKey& key() const { return key_; }
  const std::optional<SecretKey>& previous() const { return previous_; }
  const MasterFile& file() const { return file_; }

 private:
  MasterKey(MasterFile file, const SecretKey& key) : file_(std::move(file)), key_(key) {}

  MasterFile file_;
  SecretKey key_;
  std::optional<SecretKey> previous_;
};

// Both pass unless the home has a key service.
Result<void> reach_key_service(const std::string& home);
Result<void> check_key_service_region(const std::string& home, std::string_view region);

}  // namespace interlock::audit
