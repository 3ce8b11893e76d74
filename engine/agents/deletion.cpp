#include "engine/agents/deletion.h"

#include "engine/consent/grants.h"
#include "engine/consent/voiding.h"
#include "engine/retention/erasure.h"
#include "engine/retention/legal_holds.h"
#include "engine/shadow/packs.h"

namespace interlock::engine {
namespace {

using DeletionState = record::Deletion::State;

// So that other agents' calls wait a few milliseconds at most.
constexpr int64_t kSessionsClearedAtOnce = 64;

struct UnderWay : DeletionProgress {
  record::Deletion asked;

  static Result<UnderWay> of(Store& store, const Agent& agent) {
    TRY_SET(const DeletionProgress progress, store.agents.progress_of(agent));
    // An edited table must not get anything destroyed that no record names.
    TRY_SET(const record::Record begun, store.log.read(progress.begun));
    const auto* asked = begun.as<record::Deletion>();
    if (asked == nullptr || asked->state != DeletionState::begun || asked->subject.user != agent.user)
      return unavailable("the table of agents was altered; run `interlock audit verify`");
    return UnderWay{progress, *asked};
  }

  // A hold may be placed while a deletion is under way, or while a crash has it waiting.
  static Result<UnderWay> unless_held(Store& store, const Agent& agent) {
    TRY_SET(const std::string hold, hold_on_agent(store, agent.id()));
    if (!hold.empty()) return deletion_held(agent.name, hold);
    return of(store, agent);
  }

  void add_key(audit::KeyId key) { add_once(destroyed.keys ? *destroyed.keys : destroyed.keys.emplace(), key); }
};

void add_to(std::optional<int64_t>& count, int64_t more) { count = count.value_or(0) + more; }

}  // namespace

Result<record::Deletion> begin_deletion(Store& store, const Approver& by, const std::string& name, bool erase,
                                        const std::string& why) {
  if (lower(trim(name)) == kDefaultAgent)
    return invalid("\"{0}\" cannot be deleted; `interlock stop --agent {0}` stops it", kDefaultAgent);
  TRY_SET(const Agent agent, store.agents.named(name));
  record::Deletion deletion{{agent.name, agent.user}, DeletionState::begun, erase, by.name};
  UnderWay progress;
  if (agent.state == Agent::State::deleting) {
    TRY_SET(progress, UnderWay::of(store, agent));
    if (!erase || progress.asked.erase) return deletion;
    // Its sessions are gone through again, to erase them this time.
    progress.last_session = 0;
    progress.destroyed.sessions.reset();
  }
  TRY_SET(deletion.hold, hold_on_agent(store, agent.id()));
  if (!deletion.hold.empty()) deletion.state = DeletionState::refused;
  TRY_SET(progress.begun, store.log.append(deletion, audit::kSystemKey, Json().set("why", why)));
  if (!deletion.hold.empty()) return deletion;
  // Or an older copy of the log could be put back, and the agent with it.
  store.log.keep_checkpoint();
  TRY(store.agents.save_progress(agent, progress));
  return deletion;
}

Failure deletion_held(const std::string& agent, const std::string& hold) {
  return invalid(
      "the legal hold {0} keeps what the agent {1} has; `interlock audit holds` shows it, and `interlock stop --agent "
      "{1}` stops the agent meanwhile",
      hold, agent);
}

Result<void> void_consent_for(Store& store, const Agent& agent) {
  TRY_SET(UnderWay progress, UnderWay::of(store, agent));
  TRY_SET(std::vector<approvals::Request> open, store.requests.open_of_agent(agent.id().agent_key()));
  for (approvals::Request& request : open) TRY(make_void(store, request, "deletion"));
  TRY_SET(const std::vector<approvals::Grant> grants, store.grants.of_agent(agent.id().agent_key()));
  for (const approvals::Grant& grant : grants) TRY(void_grant(store, grant, "deletion"));
  add_to(progress.destroyed.requests, std::ssize(open));
  add_to(progress.destroyed.grants, std::ssize(grants));
  return store.agents.save_progress(agent, progress);
}

// A session's row stays, since retention and a later erasure find its payloads by it.
Result<bool> clear_sessions(Store& store, const Agent& agent) {
  TRY_SET(UnderWay progress, UnderWay::unless_held(store, agent));
  TRY_SET(const Entry begun, store.read(progress.begun));
  TRY_SET(const std::vector<int64_t> sessions,
          store.sessions.ids_of(agent.id(), progress.last_session, kSessionsClearedAtOnce));
  for (const int64_t id : sessions) {
    TRY(store.calls.remove_all(id));
    TRY(discard_packs(store.home, id));
    TRY(store.vouching_texts.remove_all(id));
    TRY(store.counts.remove_all(std::to_string(id)));
    TRY(store.totals.remove_all(std::to_string(id)));
    if (progress.asked.erase) TRY(begin_erasure(store, id, progress.asked.by, begun.payload["why"].string()));
    progress.last_session = id;
  }
  add_to(progress.destroyed.sessions, std::ssize(sessions));
  TRY(store.agents.save_progress(agent, progress));
  return std::ssize(sessions) == kSessionsClearedAtOnce;
}

Result<void> destroy_belongings(Store& store, const Agent& agent) {
  TRY_SET(UnderWay progress, UnderWay::unless_held(store, agent));
  const std::string key = agent.id().agent_key();
  TRY(store.requests.remove_all(key));
  TRY(store.counts.remove_all(key));
  TRY(store.totals.remove_all(key));
  TRY(store.stored_labels.remove_all(key));
  TRY_SET(const int64_t definitions, store.definitions.remove_all(agent.id()));
  add_to(progress.destroyed.definitions, definitions);

  TRY_SET(const Secrets::Destroyed secrets, store.secrets.destroy_all(key));
  add_to(progress.destroyed.secrets, std::ssize(secrets.secrets));
  add_to(progress.destroyed.authorities, secrets.authority ? 1 : 0);
  for (const audit::KeyId id : secrets.keys) progress.add_key(id);
  // From this record on the storage is destroyed whatever happens, so it is written where a hold was looked for.
  TRY_SET(const StorageTable::Doom doom, store.storages.doom(agent.id(), progress.asked.by));
  if (doom.row) {
    progress.destroyed.storage = 1;
    progress.add_key(doom.row->key);
  }
  if (progress.asked.erase) TRY(erase_agent_records(store, agent, progress.asked.by));
  return store.agents.save_progress(agent, progress);
}

Result<std::string> deleted_by(Store& store, const Agent& agent) {
  TRY_SET(const UnderWay progress, UnderWay::of(store, agent));
  return progress.asked.by;
}

Result<Json> finish_deletion(Store& store, const Agent& agent) {
  TRY_SET(const UnderWay progress, UnderWay::of(store, agent));
  // A second request has added erasure since the sessions were gone through.
  TRY_SET(const std::optional<int64_t> erased, store.log.erasures().record_of(agent.key));
  if (progress.asked.erase && !erased) return unavailable("its payloads are still to be erased");
  const record::Deletion done{
      {agent.name, agent.user}, DeletionState::done, progress.asked.erase, progress.asked.by, "",
      progress.begun,           progress.destroyed};
  TRY_SET(const int64_t index, store.log.append(done));
  store.log.keep_checkpoint();
  TRY(store.agents.set_deleted(agent));
  return record::receipt(done, index);
}

}  // namespace interlock::engine
