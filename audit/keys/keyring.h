// The keys that payloads, storage and secrets are encrypted under: each random, so that destroying it is final, and
// wrapped by the master key. They have a small database of their own, so that backups of the log need not hold them.
#pragma once

#include <map>
#include <set>

#include "base/crypto/crypto.h"
#include "base/sqlite/sqlite.h"

namespace interlock::audit {

using KeyId = int64_t;

// For payloads that belong to no session, such as a policy's text.
constexpr KeyId kSystemKey = 1;

// Adds the ids that `sql` selects to `keys`, as far as a damaged table can still be read.
std::set<KeyId> readable_keys(Database& database, std::string_view sql, std::set<KeyId> keys = {});

class MasterKey;

struct KeyCount {
  int64_t live = 0;
  int64_t destroyed = 0;
};

// How far a rotation has come.
struct Rewrapping {
  KeyId after = 0;
  int64_t live = 0;
  int64_t damaged = 0;  // no master key opens these, and they are left as they are
  bool is_over = false;
};

class Keyring {
 public:
  // Only for a log that has no records yet.
  static Result<void> create(const std::string& home);
  static Result<Keyring> open(const std::string& home, Database::Mode mode);
  // These need no master key.
  static Result<KeyCount> count(const std::string& home);
  // As far as a damaged file can still be read.
  static std::set<KeyId> destroyed(const std::string& home);

  // Makes sure that keys up to `id` are on disk. They are made in batches, so a new session rarely waits for a sync.
  Result<void> provide(KeyId id);
  Result<SecretKey> get(KeyId id);
  // Overwrites them on disk. It is safe to repeat.
  Result<void> destroy(const std::vector<KeyId>& ids);

  // A rotation is these three, in order. Keys can be read, made and destroyed between any two calls, and after a crash
  // the master key's `previous` says that the last two are still to do.
  Result<void> take_master(const MasterKey& next);
  Result<void> rewrap_some(Rewrapping& progress);
  Result<void> drop_previous_master();
  const MasterKey& master() const { return *master_; }

 private:
  Keyring(std::string home, Database::Mode mode, Database database)
      : home_(std::move(home)), mode_(mode), database_(std::move(database)) {}

  Result<void> in_transaction(const std::function<Result<void>()>& work);
  Result<void> put_in_force(MasterKey master);
  Result<bool> follow_rotation();

  std::string home_;
  Database::Mode mode_;
  std::shared_ptr<const MasterKey> master_;
  Database database_;
  KeyId provided_ = 0;
  std::map<KeyId, SecretKey> recent_;
};

}  // namespace interlock::audit
