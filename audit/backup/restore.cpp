#include "audit/backup/restore.h"

#include <cstdio>
#include <set>

#include "audit/backup/backup.h"
#include "audit/layout.h"
#include "audit/read/reader.h"
#include "audit/tree/rotation.h"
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

// As far as it can still be read.
void add_numbers(const std::string& path, std::string_view sql, std::set<KeyId>& numbers) {
  Result<Database> database = Database::open(path, Database::Mode::read);
  if (database)
    std::ignore = database->each(sql, {}, [&](const Row& row) { return numbers.insert(row.integer(0)), true; });
}

std::set<KeyId> recorded_erasures(const std::string& home) {
  std::set<KeyId> keys;
  add_numbers(database_path(home), "SELECT key FROM erasures", keys);
  add_numbers(database_path(home), "SELECT key FROM retired_keys", keys);
  add_numbers(database_path(home),
              "SELECT json_extract(CAST(body AS TEXT), '$.session_key') AS own "
              "FROM erasures CROSS JOIN records ON idx = record WHERE own IS NOT NULL",
              keys);
  return keys;
}

// What is known, from outside a backup, of how far its log went.
struct Hindsight {
  std::string last_note;  // the largest checkpoint
  uint64_t last_size = 0;
  std::string loss;          // how the backup is known to lack records, if it is
  bool saw_the_end = false;  // so that no loss means that there is none
};

class Restorer {
 public:
  Restorer(const std::string& home, const RestorePlan& plan, Backup backup)
      : home_(home), plan_(plan), backup_(std::move(backup)), stage_(home + "/restoring"), fresh_(stage_ + "/new") {
    aside_ = fmt::format("{}/earlier/{}-{}", home, format_time(wall_clock()).substr(0, 10), random_id(6));
    remove_tree(stage_);
  }
  Restorer(const Restorer&) = delete;
  Restorer& operator=(const Restorer&) = delete;
  ~Restorer() { remove_tree(stage_); }

  Result<Json> run() {
    TRY(check_same_log());
    TRY(stage());
    const std::set<KeyId> in_backup = recorded_erasures(stage_);
    std::set<KeyId> erased = recorded_erasures(home_);
    for (const std::string& folder : {home_, stage_})
      add_numbers(payload_keys_path(folder), "SELECT id FROM keys WHERE wrapped = zeroblob(length(wrapped))", erased);
    erased.insert(in_backup.begin(), in_backup.end());
    const size_t erased_since = erased.size() - in_backup.size();
    TRY_SET(Hindsight known, look_back());
    if (known.loss.empty() && erased_since > 0) known.loss = "the home has made erasures since";
    if (!plan_.new_origin) TRY(check_complete(known));
    if (exists(master_key_path(stage_))) {
      TRY_SET(Keyring keyring, Keyring::open(stage_, Database::Mode::write));
      TRY(keyring.destroy({erased.begin(), erased.end()}));
    }
    TRY_SET(Json done, plan_.new_origin ? begin_anew(known, erased_since) : carry_on());
    if (!exists(home_ + "/policy.toml")) TRY(copy_small_file(plan_.backup + "/policy.toml", home_ + "/policy.toml"));
    if (exists(found())) done.set("found", found());
    return done.set("records", backup_.checkpoint.size).set("erased_again", erased_since);
  }

 private:
  std::string found() const { return aside_ + "/found"; }
  const std::string& origin() const { return backup_.checkpoint.origin; }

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
  Result<uint64_t> weigh(Database& staged, Hindsight& known, const std::string& note, std::string_view source) const {
    const Result<Checkpoint> other = Checkpoint::parse_unverified(note);
    if (!other) return 0;
    if (other->origin != origin()) return unavailable("{} is of another log than the backup", source);
    if (other->size > known.last_size) std::tie(known.last_size, known.last_note) = std::pair(other->size, note);
    const uint64_t size = backup_.checkpoint.size;
    TRY_SET(const Frontier tree, Frontier::load(std::min(other->size, size), stored_nodes(staged)));
    if (other->size > size) {
      known.loss = fmt::format("it has {} records, and {} covers {}", size, source, other->size);
    } else if (tree.root() != other->root) {
      known.loss = fmt::format("its records are not those that {} covers", source);
    }
    return other->size;
  }

  Result<Hindsight> look_back() const {
    TRY_SET(Database staged, open_snapshot(stage_));
    const uint64_t size = backup_.checkpoint.size;
    Hindsight known{backup_.note, size};
    Result<Database> present = open_snapshot(home_);
    const std::string anchor = tidy_note(read_file(anchor_path(home_), kMaxNoteBytes).value_or(""));
    TRY_SET(const uint64_t anchored, weigh(staged, known, anchor, "the home's checkpoint file"));
    TRY_SET(const uint64_t stored,
            weigh(staged, known, present ? latest_checkpoint(*present).value_or("") : "", "the home's log"));
    TRY_SET(const uint64_t given, weigh(staged, known, plan_.since, "the checkpoint given"));
    // The checkpoint file lags while the daemon runs, but a start after this stop would have moved it on.
    TRY_SET(const std::string last_body, record_at(staged, static_cast<int64_t>(size) - 1));
    const Json last = Json::parse(last_body).value_or(Json());
    const bool was_stopped = last["kind"] == Json("stop") || last["offline"].boolean();
    known.saw_the_end = stored == size || given == size || (anchored == size && was_stopped);

    TRY_SET(const VerifierKey first, own_key(stage_, staged));
    TRY_SET(const KeyHistory keys, key_history(staged, first));
    const Result<Signer> signer = read_signer(signing_key_path(home_));
    if (signer && known.loss.empty() &&
        std::ranges::count(keys.terms(), signer->verifier(), &KeyHistory::Term::key) == 0)
      known.loss = "the home's signing key has been rotated since";
    return known;
  }

  Result<void> check_complete(const Hindsight& known) const {
    if (!known.loss.empty()) {
      return unavailable(
          "the backup has lost records: {}. Signing on from it would fork the log; use a later backup, or add "
          "--new-origin",
          known.loss);
    }
    if (!exists(signing_key_path(stage_)))
      return unavailable("the backup has no signing key; name its folder with --keys, or add --new-origin");
    if (known.saw_the_end || plan_.is_complete) return {};
    return unavailable(
        "nothing here shows whether the log went on after this backup's {} records. Give its last checkpoint with "
        "--since, or add --complete if you know that it did not, or else --new-origin",
        backup_.checkpoint.size);
  }

  // Opening it also shows that the daemon will.
  Result<VerifierKey> record_restore() const {
    TRY_SET(const std::unique_ptr<Log> log, Log::open(stage_));
    TRY(log->begin());
    TRY(log->append("restore", Json::object({{"offline", true}, {"backup_time", backup_.time}})));
    log->keep_checkpoint();
    TRY(log->commit());
    return own_key(stage_, log->database());
  }

  // The home's own payload keys are replaced and not kept, since later erasures would not reach a copy.
  Result<Json> carry_on() const {
    TRY_SET(const VerifierKey key, record_restore());
    if (exists(database_path(stage_) + "-wal")) return unavailable("cannot finish writing {}; check the disk", stage_);
    TRY(write_file_durably(anchor_path(home_), backup_.note));
    TRY(move_files(kDatabaseFiles, home_, found()));
    remove_tree(payload_keys_path(home_) + "-journal");
    TRY(move_path(keys_path(stage_), keys_path(home_)));
    TRY(move_path(database_path(stage_), database_path(home_)));
    TRY(move_path(anchor_path(stage_), anchor_path(home_)));
    return Json::object({{"origin", origin()}, {"key", key.text()}});
  }

  Result<VerifierKey> make_successor(const Hindsight& known, size_t erased_since) const {
    TRY_SET(Database staged, open_snapshot(stage_));
    TRY_SET(const VerifierKey first, own_key(stage_, staged));
    const Json citation = Json::object({{"previous_origin", origin()},
                                        {"previous_key", first.text()},
                                        {"previous_checkpoint", known.last_note},
                                        {"restored_checkpoint", backup_.note},
                                        {"erased_since", erased_since},
                                        {"reason", known.loss.empty() ? "chosen" : "lost_records"}});
    TRY(make_folders(fresh_));
    TRY_SET(const std::unique_ptr<Log> log, Log::open(fresh_, wall_clock, citation));
    return log->verifier();
  }

  Result<Json> begin_anew(const Hindsight& known, size_t erased_since) const {
    TRY_SET(const VerifierKey key, make_successor(known, erased_since));
    // Nothing may sign for the old origin again.
    for (const std::string& secret :
         {signing_key_path(stage_), next_key_path(stage_), keys_path(stage_) + "/approvers"})
      remove_tree(secret);
    TRY(move_path(keys_path(stage_), keys_path(aside_)));
    TRY(move_path(database_path(stage_), database_path(aside_)));
    if (exists(anchor_path(home_))) TRY(make_folders(found()));
    TRY(copy_small_file(anchor_path(home_), anchor_path(found())));
    TRY(write_file_durably(anchor_path(home_), known.last_note));
    TRY(move_files(kDatabaseFiles, home_, found()));
    TRY(move_files(kKeyFiles, home_, found()));
    TRY(move_path(keys_path(fresh_), keys_path(home_)));
    TRY(move_files(kDatabaseFiles, fresh_, home_));
    TRY(move_path(anchor_path(fresh_), anchor_path(home_)));
    return Json::object(
        {{"origin", key.name}, {"key", key.text()}, {"previous_origin", origin()}, {"earlier", aside_}});
  }

  const std::string& home_;
  const RestorePlan& plan_;
  Backup backup_;
  std::string stage_;  // the backup is copied here, and checked
  std::string fresh_;
  std::string aside_;
};

}  // namespace

Result<Json> restore(const std::string& home, const RestorePlan& plan) {
  TRY_SET(Backup backup, Backup::read(plan.backup));
  if (is_within(plan.backup, home))
    return invalid("the backup is within the home; move it, or name another with --home");
  TRY(make_folders(home));
  TRY_SET(const Fd lock, lock_home(home));
  return Restorer(home, plan, std::move(backup)).run();
}

}  // namespace interlock::audit
