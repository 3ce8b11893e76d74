#include "audit/write/writer_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <thread>

#include "audit/keys/keyring.h"
#include "audit/layout.h"

namespace interlock::audit {

Result<Fd> lock_home(const std::string& home) {
  Fd folder(::open(home.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A child that a killed daemon was just starting keeps its lock for a moment.
  constexpr int kTries = 50;
  for (int tried = 0; tried < kTries; ++tried) {
    if (folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) == 0) return folder;
    if (errno != EWOULDBLOCK) return system_failure("lock", home);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return unavailable("a daemon is already running in {}; stop it, or choose another folder with --home", home);
}

Result<void> create_keys(const std::string& home) {
  TRY(make_folders(keys_path(home)));
  TRY(Keyring::create(home));
  if (exists(signing_key_path(home))) return {};
  const Signer signer("interlock/" + to_hex(random_bytes(12)), SecretKey::random());
  TRY(write_file_durably(verifier_key_path(home), signer.verifier().text() + "\n"));
  return write_file_durably(signing_key_path(home), signer.secret_text() + "\n");
}

Result<Signer> read_signer(const std::string& path) {
  TRY_SET(const std::string text, read_file(path, kMaxNoteBytes));
  Result<Signer> signer = Signer::parse(text);
  if (!signer) return unavailable("{} is not a signing key; restore it from a backup", path);
  return signer;
}

Result<Signer> prepare_next_key(const std::string& home, const VerifierKey& current) {
  TRY(settle_keys(home, current));
  const std::string path = next_key_path(home);
  if (!exists(path)) TRY(write_file_durably(path, Signer(current.name, SecretKey::random()).secret_text() + "\n"));
  Result<Signer> next = read_signer(path);
  if (next && next->verifier().name == current.name) return next;
  return unavailable("{} is no key for this log; remove it, and another is made", path);
}

Result<void> settle_keys(const std::string& home, const VerifierKey& current) {
  const std::string path = next_key_path(home);
  if (const Result<Signer> next = read_signer(path); !next || next->verifier() != current) return {};
  if (std::rename(path.c_str(), signing_key_path(home).c_str()) != 0) return system_failure("move", path);
  return sync_path(keys_path(home));
}

Result<void> sync_path(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::fsync(file.get()) != 0) return system_failure("sync", path);
  return {};
}

FileStamp FileStamp::of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace interlock::audit
