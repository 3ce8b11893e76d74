#include "audit/keys/keyring.h"

#include "audit/keys/master_key.h"
#include "audit/layout.h"
#include "base/os/files.h"

namespace interlock::audit {
namespace {

constexpr KeyId kBatch = 128;
// Calls wait while this many are rewrapped and synced.
constexpr size_t kRewrapBatch = 512;
constexpr size_t kMaxRecent = 4096;
constexpr std::array kKeyTables = {"CREATE TABLE keys(id INTEGER PRIMARY KEY, wrapped BLOB NOT NULL)"};

std::string context_of(KeyId id) { return fmt::format("interlock payload key v1\n{}", id); }

std::optional<SecretKey> unwrap_key(const SecretKey& master, KeyId id, std::string_view wrapped) {
  return SecretKey::from(master.open(wrapped, context_of(id)).value_or(""));
}

bool is_destroyed_key(std::string_view wrapped) { return wrapped.find_first_not_of('\0') == wrapped.npos; }

// A crash in the middle of a write leaves a journal that a reader cannot undo by itself. SQLite's locks tell such a
// journal from that of a write under way.
void undo_crashed_write(const std::string& home) {
  const std::string path = payload_keys_path(home);
  if (!exists(path + "-journal") || !exists(path)) return;
  if (Result<Database> writer = Database::open(path, Database::Mode::write))
    std::ignore = writer->number("SELECT max(id) FROM keys");
}

}  // namespace

std::set<KeyId> readable_keys(Database& database, std::string_view sql, std::set<KeyId> keys) {
  std::ignore = database.each(sql, {}, [&](const Row& row) { return keys.insert(row.integer(0)), true; });
  return keys;
}

Result<void> Keyring::create(const std::string& home) {
  if (!exists(master_key_path(home))) {
    TRY_SET(const MasterKey master, MasterKey::make({}));
    TRY(master.save(home));
  }
  TRY_SET(Keyring keyring, open(home, Database::Mode::write));
  return keyring.provide(kSystemKey);
}

Result<Keyring> Keyring::open(const std::string& home, Database::Mode mode) {
  TRY_SET(const MasterFile file, MasterFile::read(home));
  TRY_SET(MasterKey master, MasterKey::unlock(file));
  mode == Database::Mode::read ? undo_crashed_write(home) : MasterFile::discard_draft(home);
  TRY_SET(Database database, Database::open(payload_keys_path(home), mode));
  if (mode == Database::Mode::read) {
    TRY(database.check_version("keys", kKeyTables.size()));
  } else {
    // Without EXTRA, a power cut can bring back the rollback journal and undo keys that are already in use.
    TRY(database.run("PRAGMA synchronous = EXTRA"));
    TRY(database.run("BEGIN IMMEDIATE"));
    TRY(database.migrate("keys", kKeyTables));
    TRY(database.run("COMMIT"));
  }
  Keyring keyring(home, mode, std::move(database));
  keyring.master_ = std::make_shared<const MasterKey>(std::move(master));
  TRY_SET(keyring.provided_, keyring.database_.number("SELECT max(id) FROM keys"));
  return keyring;
}

Result<KeyCount> Keyring::count(const std::string& home) {
  undo_crashed_write(home);
  TRY_SET(Database database, Database::open(payload_keys_path(home), Database::Mode::read));
  TRY_SET(const std::vector<Row> rows,
          database.all("SELECT count(*), sum(wrapped = zeroblob(length(wrapped))) FROM keys"));
  return KeyCount{rows.front().integer(0) - rows.front().integer(1), rows.front().integer(1)};
}

std::set<KeyId> Keyring::destroyed(const std::string& home) {
  Result<Database> database = Database::open(payload_keys_path(home), Database::Mode::read);
  if (!database) return {};
  return readable_keys(*database, "SELECT id FROM keys WHERE wrapped = zeroblob(length(wrapped))");
}

Result<void> Keyring::in_transaction(const std::function<Result<void>()>& work) {
  Result<void> done = database_.run("BEGIN IMMEDIATE");
  if (done) done = work();
  if (done) done = database_.run("COMMIT");
  if (!done) std::ignore = database_.run("ROLLBACK");  // SQLite may have done so already
  return done;
}

Result<void> Keyring::provide(KeyId id) {
  if (id <= provided_) return {};
  const KeyId last = id + kBatch - 1;
  TRY(in_transaction([&]() -> Result<void> {
    for (KeyId next = id; next <= last; ++next) {
      const std::string wrapped = master_->key().seal(SecretKey::random().bytes(), context_of(next));
      TRY(database_.run("INSERT OR IGNORE INTO keys VALUES(?, ?)", {next, Blob{wrapped}}));
    }
    return {};
  }));
  provided_ = last;
  return {};
}

// The row stays, so that its number is never given out again, and keeps its size, so that SQLite moves no other key
// and leaves no copy of one behind.
Result<void> Keyring::destroy(const std::vector<KeyId>& ids) {
  return in_transaction([&]() -> Result<void> {
    for (const KeyId id : ids) {
      recent_.erase(id);
      TRY(database_.run("UPDATE keys SET wrapped = zeroblob(length(wrapped)) WHERE id = ?", {id}));
    }
    return {};
  });
}

Result<SecretKey> Keyring::get(KeyId id) {
  if (const auto known = recent_.find(id); known != recent_.end()) return known->second;
  for (bool may_open = true; may_open;) {
    TRY_SET(const std::optional<Row> row, database_.first("SELECT wrapped FROM keys WHERE id = ?", {id}));
    if (!row || is_destroyed_key(row->bytes(0))) break;
    std::optional<SecretKey> key = unwrap_key(master_->key(), id, row->bytes(0));
    if (const auto& previous = master_->previous(); !key && previous) key = unwrap_key(*previous, id, row->bytes(0));
    if (key) {
      if (recent_.size() == kMaxRecent) recent_.erase(recent_.begin());
      return recent_.emplace(id, *key).first->second;
    }
    TRY_SET(may_open, follow_rotation());
  }
  return unavailable("payload key {} is missing or damaged; restore the home's keys folder", id);
}

// Whether the writer has taken another master key since this reader loaded its own.
Result<bool> Keyring::follow_rotation() {
  if (mode_ == Database::Mode::write) return false;
  TRY_SET(const MasterFile file, MasterFile::read(home_));
  if (file.id == master_->file().id) return false;
  TRY_SET(MasterKey master, MasterKey::unlock(file));
  master_ = std::make_shared<const MasterKey>(std::move(master));
  return true;
}

// Nothing is wrapped under a key before its file is durable.
Result<void> Keyring::put_in_force(MasterKey master) {
  TRY(master.save(home_));
  master_ = std::make_shared<const MasterKey>(std::move(master));
  return {};
}

Result<void> Keyring::take_master(const MasterKey& next) {
  if (master_->previous()) return unavailable("the last rotation of the master key is not finished");
  return put_in_force(next.with_previous(*master_));
}

// Each row keeps its size, so its new bytes take the very place of the old.
Result<void> Keyring::rewrap_some(Rewrapping& progress) {
  Rewrapping next = progress;
  TRY(in_transaction([&]() -> Result<void> {
    TRY_SET(const std::vector<Row> rows,
            database_.all("SELECT id, wrapped FROM keys WHERE id > ? ORDER BY id LIMIT ?", {next.after, kRewrapBatch}));
    next.is_over = rows.size() < kRewrapBatch;
    const std::optional<SecretKey>& previous = master_->previous();
    for (const Row& row : rows) {
      const KeyId id = next.after = row.integer(0);
      if (is_destroyed_key(row.bytes(1))) continue;
      const std::optional<SecretKey> key = previous ? unwrap_key(*previous, id, row.bytes(1)) : std::nullopt;
      ++(key || unwrap_key(master_->key(), id, row.bytes(1)) ? next.live : next.damaged);
      if (!key) continue;
      const std::string wrapped = master_->key().seal(key->bytes(), context_of(id));
      TRY(database_.run("UPDATE keys SET wrapped = ? WHERE id = ?", {Blob{wrapped}, id}));
    }
    return {};
  }));
  progress = next;
  return {};
}

Result<void> Keyring::drop_previous_master() { return put_in_force(master_->without_previous()); }

}  // namespace interlock::audit
