#include "audit/backup/restore.h"

#include <cstdio>

#include "audit/backup/backup.h"
#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "audit/write/log.h"
#include "base/text/path.h"

namespace interlock::audit {
namespace {

// The database comes first, so that a home which is left half moved has a checkpoint and no log, and is not served.
constexpr std::array kDatabaseFiles = {"audit.db", "audit.db-wal", "audit.db-shm"};
constexpr std::array kKeyFiles = {"keys/payload-keys.db-journal",
                                  "keys/payload-keys.db",
                                  "keys/master.key",
                                  "keys/next.key",
                                  "keys/signing.key",
                                  "keys/verifier.pub"};

// Over whatever is there, and nothing if there is no such file. A folder's files join those of the other.
Result<void> move_path(const std::string& from, const std::string& to) {
  if (is_folder(from)) {
    for (const std::string& name : list_folder(from, SIZE_MAX))
      TRY(move_path(join_path(from, name), join_path(to, name)));
    return {};
  }
  if (!exists(from)) return {};
  TRY(make_folders(parent_path(to)));
  if (std::rename(from.c_str(), to.c_str()) != 0) return system_failure("move", from);
  TRY(sync_path(parent_path(to)));
  return sync_path(parent_path(from));
}

Result<void> move_files(std::span<const char* const> names, const std::string& from, const std::string& to) {
  for (const char* name : names) TRY(move_path(join_path(from, name), join_path(to, name)));
  return {};
}

// Not through a snapshot, which a damaged log may not give.
std::set<KeyId> abandoned_keys_in(const std::string& home) {
  Result<Database> database = Database::open(database_path(home), Database::Mode::read);
  return database ? Tables(*database).abandoned_keys() : std::set<KeyId>();
}

// What is known, from outside a backup, of how far its log went.
struct LaterHistory {
  std::string last_note;  // the largest checkpoint
  uint64_t last_size = 0;
  std::string loss;           // how the backup is known to lack records, if it is
  bool is_end_known = false;  // so that no loss means that there is none
};

class Restorer {
 public:
  Restorer(const std::string& home, const RestorePlan& plan, Backup backup)
      : home_(home), plan_(plan), backup_(std::move(backup)), stage_(home + "/restoring"), new_log_(stage_ + "/new") {
    aside_ = fmt::format("{}/earlier/{}-{}", home, format_time(wall_clock()).substr(0, 10), random_id(6));
    remove_tree(stage_);
  }
  Restorer(const Restorer&) = delete;
  Restorer& operator=(const Restorer&) = delete;
  ~Restorer() { remove_tree(stage_); }

  Result<Restored> run() {
    TRY(check_same_log());
    TRY(stage());
    const std::set<KeyId> in_backup = abandoned_keys_in(stage_);
    std::set<KeyId> erased = abandoned_keys_in(home_);
    for (const std::string& folder : {home_, stage_}) erased.merge(Keyring::destroyed(folder));
    erased.insert(in_backup.begin(), in_backup.end());
    const size_t erased_since = erased.size() - in_backup.size();
    TRY_SET(LaterHistory known, later_history());
    if (known.loss.empty() && erased_since > 0) known.loss = "the home has made erasures since";
    if (!plan_.new_origin) TRY(check_complete(known));
    if (exists(master_key_path(stage_))) {
      TRY_SET(Keyring keyring, Keyring::open(stage_, Database::Mode::write));
      TRY(keyring.destroy({erased.begin(), erased.end()}));
    }
    TRY_SET(Restored done, plan_.new_origin ? begin_new_origin(known, erased_since) : keep_origin());
    if (!exists(home_ + "/policy.toml")) TRY(copy_small_file(plan_.backup + "/policy.toml", home_ + "/policy.toml"));
    if (exists(found())) done.found = found();
    done.records = backup_.checkpoint.size;
    done.erased_again = erased_since;
    return done;
  }

 private:
  std::string found() const { return aside_ + "/found"; }
  const std::string& origin() const { return backup_.checkpoint.origin; }

  Result<VerifierKey> first_key() const {
    TRY_SET(const Snapshot staged, Snapshot::open(stage_));
    return staged.own_key();
  }

  Result<void> check_same_log() const {
    const Result<VerifierKey> own = VerifierKey::parse(read_file(verifier_key_path(home_), kMaxNoteBytes).value_or(""));
    if (!own || own->name == origin()) return {};
    return unavailable("{} belongs to another log, {}; name a new folder with --home", home_, printable(own->name));
  }

  Result<void> stage() {
    TRY(make_folders(keys_path(stage_)));
    TRY(copy_database(database_path(plan_.backup), database_path(stage_)));
    const bool has_own = exists(master_key_path(plan_.backup)) || !exists(master_key_path(home_));
    TRY(copy_keys(plan_.keys.empty() ? keys_path(has_own ? plan_.backup : home_) : plan_.keys, keys_path(stage_)));
    if (!plan_.keys.empty() && !exists(master_key_path(stage_)))
      return invalid("{} holds no keys; name the folder that `audit backup --keys` wrote", plan_.keys);
    // Keys from another time lack what was erased since, which is no fault of the backup's.
    const bool are_later = plan_.new_origin && (!plan_.keys.empty() || !has_own);
    TRY_SET(const Verification result, verify(stage_, {.since = backup_.note}, {.envelopes_only = are_later}));
    if (!result.finding || result.finding->kind == Finding::Kind::alarm) return {};
    return unavailable(
        "the backup does not verify with these keys, and nothing was changed: {}{}", result.finding->message,
        result.finding->kind == Finding::Kind::bad_payload ? ". If that was erased since the backup, add --new-origin"
                                                           : "");
  }

  // A checkpoint's signature is not asked for: it may be by a later key, and can only count against the backup.
  Result<uint64_t> compare_with_backup(const Snapshot& staged, LaterHistory& known, const std::string& note,
                                       std::string_view source) const {
    const Result<Checkpoint> other = Checkpoint::parse_unverified(note);
    if (!other) return 0;
    if (other->origin != origin()) return unavailable("{} is of another log than the backup", source);
    if (other->size > known.last_size) std::tie(known.last_size, known.last_note) = std::pair(other->size, note);
    const uint64_t size = backup_.checkpoint.size;
    TRY_SET(const Frontier tree, staged.tree().frontier(std::min(other->size, size)));
    if (other->size > size) {
      known.loss = fmt::format("it has {} records, and {} covers {}", size, source, other->size);
    } else if (tree.root() != other->root) {
      known.loss = fmt::format("its records are not those that {} covers", source);
    }
    return other->size;
  }

  Result<LaterHistory> later_history() const {
    TRY_SET(const Snapshot staged, Snapshot::open(stage_));
    const uint64_t size = backup_.checkpoint.size;
    LaterHistory known{backup_.note, size};
    const Result<Snapshot> present = Snapshot::open(home_);
    TRY_SET(const uint64_t in_file,
            compare_with_backup(staged, known, read_checkpoint_file(home_), "the home's checkpoint file"));
    TRY_SET(const uint64_t stored,
            compare_with_backup(staged, known, present ? present->checkpoints().latest().value_or("") : "",
                                "the home's log"));
    TRY_SET(const uint64_t given, compare_with_backup(staged, known, plan_.since, "the checkpoint given"));
    // The checkpoint file lags while the daemon runs, but a start after this stop would have moved it on.
    TRY_SET(const StoredRecord last, staged.records().at(static_cast<int64_t>(size) - 1));
    const bool was_stopped = last.is<record::Stop>() || last.offline();
    known.is_end_known = stored == size || given == size || (in_file == size && was_stopped);

    TRY_SET(const KeyHistory keys, staged.key_history());
    const Result<Signer> signer = read_signer(signing_key_path(home_));
    if (signer && known.loss.empty() && !keys.has(signer->verifier()))
      known.loss = "the home's signing key has been rotated since";
    return known;
  }

  Result<void> check_complete(const LaterHistory& known) const {
    if (!known.loss.empty()) {
      return unavailable(
          "the backup has lost records: {}. Signing on from it would fork the log; use a later backup, or add "
          "--new-origin",
          known.loss);
    }
    if (!exists(signing_key_path(stage_)))
      return unavailable("the backup has no signing key; name its folder with --keys, or add --new-origin");
    if (known.is_end_known || plan_.is_complete) return {};
    return unavailable(
        "nothing here shows whether the log went on after this backup's {} records. Give its last checkpoint with "
        "--since, or add --complete if you know that it did not, or else --new-origin",
        backup_.checkpoint.size);
  }

  // Opening it also shows that the daemon will.
  Result<void> record_restore() const {
    TRY_SET(const std::unique_ptr<Log> log, Log::open(stage_));
    TRY(log->begin());
    TRY(log->append(record::Restore{.backup_time = backup_.time, .offline = true}));
    log->keep_checkpoint();
    return log->commit();
  }

  // The home's own payload keys are replaced and not kept, since later erasures would not reach a copy.
  Result<Restored> keep_origin() const {
    TRY_SET(const VerifierKey key, first_key());
    TRY(record_restore());
    if (exists(database_path(stage_) + "-wal")) return unavailable("cannot finish writing {}; check the disk", stage_);
    TRY(write_file_durably(checkpoint_file_path(home_), backup_.note));
    TRY(move_files(kDatabaseFiles, home_, found()));
    remove_tree(payload_keys_path(home_) + "-journal");
    TRY(move_path(keys_path(stage_), keys_path(home_)));
    TRY(move_path(database_path(stage_), database_path(home_)));
    TRY(move_path(checkpoint_file_path(stage_), checkpoint_file_path(home_)));
    return Restored{origin(), key.text()};
  }

  Result<VerifierKey> make_successor(const LaterHistory& known, size_t erased_since) const {
    TRY_SET(const VerifierKey first, first_key());
    const record::Citation citation{.previous_origin = origin(),
                                    .previous_key = first.text(),
                                    .previous_checkpoint = known.last_note,
                                    .restored_checkpoint = backup_.note,
                                    .erased_since = static_cast<int64_t>(erased_since),
                                    .reason = known.loss.empty() ? "chosen" : "lost_records"};
    TRY(make_folders(new_log_));
    TRY_SET(const std::unique_ptr<Log> log, Log::open(new_log_, wall_clock, citation));
    return log->verifier();
  }

  Result<Restored> begin_new_origin(const LaterHistory& known, size_t erased_since) const {
    TRY_SET(const VerifierKey key, make_successor(known, erased_since));
    // Nothing may sign for the old origin again.
    for (const std::string& secret :
         {signing_key_path(stage_), next_key_path(stage_), keys_path(stage_) + "/approvers"})
      remove_tree(secret);
    TRY(move_path(keys_path(stage_), keys_path(aside_)));
    TRY(move_path(database_path(stage_), database_path(aside_)));
    if (exists(checkpoint_file_path(home_))) TRY(make_folders(found()));
    TRY(copy_small_file(checkpoint_file_path(home_), checkpoint_file_path(found())));
    TRY(write_file_durably(checkpoint_file_path(home_), known.last_note));
    TRY(move_files(kDatabaseFiles, home_, found()));
    TRY(move_files(kKeyFiles, home_, found()));
    TRY(move_path(keys_path(new_log_), keys_path(home_)));
    TRY(move_files(kDatabaseFiles, new_log_, home_));
    TRY(move_path(checkpoint_file_path(new_log_), checkpoint_file_path(home_)));
    return Restored{key.name, key.text(), origin(), aside_};
  }

  const std::string& home_;
  const RestorePlan& plan_;
  Backup backup_;
  std::string stage_;  // the backup is copied here, and checked
  std::string new_log_;
  std::string aside_;
};

}  // namespace

Result<Restored> restore(const std::string& home, const RestorePlan& plan) {
  TRY_SET(Backup backup, Backup::read(plan.backup));
  if (is_within(plan.backup, home))
    return invalid("the backup is within the home; move it, or name another with --home");
  TRY(make_folders(home));
  TRY_SET(const Fd lock, lock_home(home));
  return Restorer(home, plan, std::move(backup)).run();
}

}  // namespace interlock::audit
