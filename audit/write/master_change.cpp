#include "audit/write/master_change.h"

#include <unistd.h>

#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "base/os/user.h"
#include "model/region.h"

namespace interlock::audit {
namespace {

using MasterState = record::MasterKey::State;

record::MasterKey naming(const MasterFile& file, record::MasterKey change = {}) {
  change.master = file.id;
  change.kept_by = file.service ? "service" : "file";
  change.service = file.service ? file.service->id() : "";
  change.region = file.service ? file.service->region : "";
  return change;
}

Json view_of(const MasterFile& file) {
  Json view = record::fields_of(naming(file));
  view.erase("state");
  return view;
}

// The commands name accounts and files, so they are the payload.
Result<int64_t> record_master(Log& log, const MasterFile& file, MasterState state, record::MasterKey change) {
  change.state = state;
  log.keep_checkpoint();
  return log.append(naming(file, std::move(change)), kSystemKey, file.service ? file.service->json() : Json());
}

record::MasterKey by_this_user() { return {.by = User::of(::geteuid()).name, .offline = true}; }

Result<Json> finish_master_change(Log& log) {
  Rewrapping done;
  while (!done.is_over) TRY(log.keyring().rewrap_some(done));
  TRY(log.begin());
  TRY_SET(Json answer, record_master_finished(log, done, by_this_user()));
  TRY(log.commit());
  TRY(log.keyring().drop_previous_master());
  return answer;
}

// For a home that has no keys yet, so that its master key is never on the disk in the clear. It starts the log.
Result<Json> start_with_service(const std::string& home, const KeyService& service) {
  TRY_SET(const MasterKey master, MasterKey::make(service));
  TRY(make_folders(keys_path(home)));
  {
    TRY_SET(const Fd lock, lock_home(home));
    if (exists(master_key_path(home)) || exists(payload_keys_path(home)) || exists(database_path(home)))
      return unavailable("{} already has keys or a log; if its master key is lost, restore it from a backup", home);
    TRY(master.save(home));
  }
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  TRY(log->begin());
  TRY_SET(const int64_t record, record_master(*log, master.file(), MasterState::first, by_this_user()));
  TRY(log->commit());
  return view_of(master.file()).set("record", record);
}

}  // namespace

Result<int64_t> record_master_begun(Log& log, const MasterKey& next, record::MasterKey change) {
  change.previous_master = log.keyring().master().file().id;
  return record_master(log, next.file(), MasterState::begun, std::move(change));
}

Result<Json> record_master_finished(Log& log, const Rewrapping& done, record::MasterKey change) {
  const MasterFile& file = log.keyring().master().file();
  change.keys = done.live;
  change.damaged = done.damaged;
  TRY_SET(const int64_t index, record_master(log, file, MasterState::finished, std::move(change)));
  return view_of(file).set("keys", done.live).set("damaged", done.damaged).set("record", index);
}

Result<Json> change_master_offline(const std::string& home, const std::optional<KeyService>& service) {
  if (service && !exists(database_path(home))) return start_with_service(home, *service);
  {
    TRY_SET(const Snapshot snapshot, Snapshot::open(home));
    TRY_SET(const std::optional<std::string> region, snapshot.records().last_region());
    if (service) TRY(check_same_region(region.value_or(""), service->region, "this key service"));
  }
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  TRY(log->key(kSystemKey));  // or this master key is not the keyring's
  if (log->keyring().master().previous()) TRY(finish_master_change(*log));
  TRY_SET(const MasterKey next, MasterKey::make(service));
  TRY(log->begin());
  TRY(record_master_begun(*log, next, by_this_user()));
  TRY(log->commit());
  TRY(log->keyring().take_master(next));
  return finish_master_change(*log);
}

Result<Json> change_signing_key_offline(const std::string& home, bool only_prepare) {
  TRY(Snapshot::open(home));  // so that no log is started
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  TRY(log->begin());
  TRY_SET(Json done, log->change_key(only_prepare, {.by = User::of(::geteuid()).name, .offline = true}));
  TRY(log->commit());
  return done;
}

Result<Json> describe_keys(const std::string& home) {
  TRY_SET(const MasterFile file, MasterFile::read(home));
  Json view = view_of(file).set("rotating", !file.previous.empty());
  if (file.service) {
    const Json commands = file.service->json();
    for (const auto& [name, value] : commands.members()) view.set(name, value);
    view.set("trusted", file.service->is_trusted());
  }
  TRY_SET(const KeyCount count, Keyring::count(home));
  return view.set("keys", count.live).set("destroyed", count.destroyed);
}

}  // namespace interlock::audit
