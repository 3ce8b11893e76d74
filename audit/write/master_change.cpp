#include "audit/write/master_change.h"

#include "audit/layout.h"

namespace interlock::audit {
namespace {

constexpr std::string_view kMasterKind = "master_key";

Json master_fields(const MasterFile& file, Json fields) {
  fields.set("master", file.id).set("kept_by", file.service ? "service" : "file");
  if (file.service) fields.set("service", file.service->id());
  if (file.service && !file.service->region.empty()) fields.set("region", file.service->region);
  return fields;
}

// The commands name accounts and files, so they are the payload.
Result<int64_t> record_master(Log& log, const MasterFile& file, Json fields) {
  log.keep_checkpoint();
  return log.append(kMasterKind, master_fields(file, std::move(fields)), kSystemKey,
                    file.service ? file.service->json() : Json());
}

Result<Json> finish_master_change(Log& log, const Json& fields) {
  Rewrapping done;
  while (!done.is_over) TRY(log.keyring().rewrap_some(done));
  TRY(log.begin());
  TRY_SET(Json answer, record_master_finished(log, done, fields));
  TRY(log.commit());
  TRY(log.keyring().drop_previous_master());
  return answer;
}

}  // namespace

Result<int64_t> record_master_begun(Log& log, const MasterKey& next, Json fields) {
  fields.set("state", "begun").set("previous_master", log.keyring().master().file().id);
  return record_master(log, next.file(), std::move(fields));
}

Result<Json> record_master_finished(Log& log, const Rewrapping& done, Json fields) {
  const MasterFile& file = log.keyring().master().file();
  const Json counts = Json::object({{"keys", done.live}, {"damaged", done.damaged}});
  for (const auto& [name, count] : counts.members()) fields.set(name, count);
  TRY_SET(const int64_t record, record_master(log, file, std::move(fields.set("state", "finished"))));
  return master_fields(file, counts).set("record", record);
}

Result<Json> change_master(Log& log, const std::optional<KeyService>& service, const Json& fields) {
  TRY(log.key(kSystemKey));  // or this master key is not the keyring's
  if (log.keyring().master().previous()) TRY(finish_master_change(log, fields));
  TRY_SET(const MasterKey next, MasterKey::make(service));
  TRY(log.begin());
  TRY(record_master_begun(log, next, fields));
  TRY(log.commit());
  TRY(log.keyring().take_master(next));
  return finish_master_change(log, fields);
}

Result<Json> start_with_service(const std::string& home, const KeyService& service, const Json& fields) {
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
  TRY_SET(const int64_t record, record_master(*log, master.file(), Json(fields).set("state", "first")));
  TRY(log->commit());
  return master_fields(master.file(), Json::object({{"record", record}}));
}

Result<Json> describe_keys(const std::string& home) {
  TRY_SET(const MasterFile file, MasterFile::read(home));
  Json view = master_fields(file, Json::object({{"rotating", !file.previous.empty()}}));
  if (file.service) {
    const Json commands = file.service->json();
    for (const auto& [name, value] : commands.members()) view.set(name, value);
    view.set("trusted", file.service->is_trusted());
  }
  TRY_SET(const KeyCount count, Keyring::count(home));
  return view.set("keys", count.live).set("destroyed", count.destroyed);
}

}  // namespace interlock::audit
