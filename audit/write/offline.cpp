#include "audit/write/offline.h"

#include <unistd.h>

#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "audit/write/master_change.h"
#include "base/os/user.h"
#include "model/region.h"

namespace interlock::audit {
namespace {

Json by_this_user() { return Json::object({{"by", User::of(::geteuid()).name}, {"offline", true}}); }

}  // namespace

Result<Json> change_master_offline(const std::string& home, const std::optional<KeyService>& service) {
  if (service && !exists(database_path(home))) return start_with_service(home, *service, by_this_user());
  {
    TRY_SET(const Snapshot snapshot, Snapshot::open(home));
    TRY_SET(const std::optional<std::string> region, snapshot.records().last_region());
    if (service) TRY(check_same_region(region.value_or(""), service->region, "this key service"));
  }
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  return change_master(*log, service, by_this_user());
}

Result<Json> change_signing_key_offline(const std::string& home, bool only_prepare) {
  TRY(Snapshot::open(home));  // so that no log is started
  TRY_SET(const std::unique_ptr<Log> log, Log::open(home));
  TRY(log->begin());
  TRY_SET(Json done, log->change_key(only_prepare, by_this_user()));
  TRY(log->commit());
  return done;
}

}  // namespace interlock::audit
