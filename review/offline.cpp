#include "review/offline.h"

#include "approvals/people/approvers.h"
#include "audit/layout.h"
#include "audit/read/damage.h"
#include "audit/search/search.h"
#include "audit/write/log.h"
#include "review/tasks.h"

namespace interlock::review {
namespace {

Result<record::Access> access_by_this_user(const audit::Tables& log, std::string_view purpose, const Json& params) {
  TRY_SET(const Roster roster, log.table<approvals::Approvers>().load());
  const Approver* by = roster.of_user(::geteuid());
  if (by == nullptr || !by->may("review"))
    return unavailable("reading payloads needs the role review, which this user does not have");
  record::Access access = access_fields(by->name, purpose, params);
  access.offline = true;
  return access;
}

}  // namespace

Result<void> record_access_offline(const Home& home, std::string_view purpose, const Json& params) {
  if (!exists(audit::database_path(home.path)))
    return unavailable("{} holds no log; name another folder with --home", home.path);
  Result<std::unique_ptr<audit::Log>> opened = audit::Log::open(home.path);
  // A backup, or a copy without the signing key, could not have recorded it while it was sound either.
  const bool is_home = exists(audit::signing_key_path(home.path)) && !exists(audit::manifest_path(home.path));
  if (!opened && is_home && !audit::known_damage(home.path).value_or("").empty()) {
    TRY_SET(const audit::Snapshot snapshot, audit::Snapshot::open(home.path));
    TRY_SET(const record::Access access, access_by_this_user(snapshot, purpose, params));
    return audit::record_access_apart(home.path, record::fields_of(access));
  }
  TRY_SET(const std::unique_ptr<audit::Log> log, std::move(opened));
  TRY(log->begin());
  TRY(log->table<approvals::Approvers>().migrate());
  TRY_SET(const record::Access access, access_by_this_user(*log, purpose, params));
  TRY(log->append(access, audit::kSystemKey, access_payload(params)));
  log->keep_checkpoint();
  return log->commit();
}

Result<bool> has_named_agent(const Home& home, const std::string& name) {
  TRY_SET(audit::Source source, audit::Source::open(home.path, audit::Source::Reach::envelopes));
  int64_t last = -1;
  bool is_there = false;
  for (const std::string_view kind : {record::Agent::kKind, record::Deletion::kKind}) {
    const audit::Query wanted{.equal = {{"agent", name}, {"kind", std::string(kind)}}};
    TRY(audit::search(source, wanted, {.run = {last + 1, INT64_MAX}}, [&](const audit::StoredRecord& record) {
      const auto* deletion = record.as<record::Deletion>();
      is_there = deletion == nullptr || deletion->state != record::Deletion::State::done;
      last = record.index;
      return true;
    }));
  }
  if (!source.damage().empty()) return unavailable("{}", source.damage());
  return is_there;
}

}  // namespace interlock::review
