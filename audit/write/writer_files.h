// What the log's writer does with files other than its database: the home's lock, the signing keys, and noticing that
// someone else has been at the database's files.
#pragma once

#include "audit/tree/checkpoint.h"
#include "base/os/files.h"

namespace interlock::audit {

// Held for as long as the descriptor is open.
Result<Fd> lock_home(const std::string& home);

// Safe to repeat after a crash part-way: the database is made only once the keys are durable.
Result<void> create_keys(const std::string& home);
Result<Signer> read_signer(const std::string& path);
// The key that the next rotation will take. It is made if there is none, and is on disk before anything names it.
Result<Signer> prepare_next_key(const std::string& home, const VerifierKey& current);
// If the next key is `current`, its rotation was committed, so it takes the place of the old secret.
Result<void> settle_keys(const std::string& home, const VerifierKey& current);

// Syncs a file or a folder. Never for a database that is open, which would lose its locks.
Result<void> sync_path(const std::string& path);

struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t bytes = 0;
  int64_t written = 0;  // in nanoseconds

  // All zero if there is no such file.
  static FileStamp of(const std::string& path);
  bool is_same_file(const FileStamp& other) const { return device == other.device && inode == other.inode; }
  bool operator==(const FileStamp&) const = default;
};

}  // namespace interlock::audit
