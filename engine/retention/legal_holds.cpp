#include "engine/retention/legal_holds.h"

#include "audit/legal_hold.h"

namespace interlock::engine {
namespace {

using HoldState = record::Hold::State;

constexpr size_t kHoldIdLength = 8;

Result<Json> record_hold(Store& store, const record::Hold& change, const std::string& why) {
  TRY_SET(const int64_t index, store.log.append(change, audit::kSystemKey, Json().set("why", why)));
  return record::receipt(change, index);
}

}  // namespace

Result<Json> place_hold(Store& store, const Approver& by, const std::string& agent, const std::string& session,
                        const std::string& why) {
  if (!agent.empty() && lower(agent) != kDefaultAgent) {
    // A deleted agent's payloads can still be in the log.
    TRY_SET(const bool is_known, store.agents.has_had(lower(agent)));
    if (!is_known) return invalid("there has been no agent \"{}\"; `interlock agents list` shows them", agent);
  }
  TRY(store.holds.save(store.log.size(), ""));
  TRY_SET(Json placed,
          record_hold(store, {random_id(kHoldIdLength), HoldState::placed, by.name, lower(agent), session}, why));
  // So that a misspelt session shows. It may yet begin, so that is no error.
  TRY_SET(const int64_t covered, store.sessions.count({session, lower(agent)}));
  return placed.set("sessions", covered);
}

Result<Json> release_hold(Store& store, const Approver& by, const std::string& id, const std::string& why) {
  TRY_SET(const std::vector<LegalHolds::InForce> holds, store.holds.all());
  const auto found = std::ranges::find_if(holds, [&](const auto& one) { return one.hold.hold == lower(trim(id)); });
  if (found == holds.end()) return invalid("there is no hold \"{}\"; `interlock audit holds` lists them", id);
  TRY_SET(const Roster roster, store.approvers.load());
  // Only from the command line can a second person come to it.
  const auto is_second = [&](const Approver& other) {
    return other.may("administer") && other.user && other.name != by.name;
  };
  const std::string& asker = found->release_asked_by;
  const bool is_released = std::ranges::none_of(roster.people(), is_second) || (!asker.empty() && asker != by.name);
  TRY(is_released ? store.holds.remove(found->placed.index) : store.holds.save(found->placed.index, by.name));
  return record_hold(store, {found->hold.hold, is_released ? HoldState::released : HoldState::release_asked, by.name},
                     why);
}

Result<Json> list_holds(Store& store, const Approver&) {
  TRY_SET(const std::vector<LegalHolds::InForce> holds, store.holds.all());
  Json::Array list;
  for (const LegalHolds::InForce& one : holds) {
    TRY_SET(const Json payload, store.log.payload(one.placed));
    list.push_back(record::to_json(one.placed).set("why", payload["why"]));
    codec::put_if_set(list.back(), "release_asked_by", one.release_asked_by);
  }
  return Json(std::move(list));
}

Result<std::string> hold_on(Store& store, const Caller& session) {
  TRY_SET(const std::vector<LegalHolds::InForce> holds, store.holds.all());
  const auto found =
      std::ranges::find_if(holds, [&](const auto& one) { return audit::hold_covers(one.hold, session.subject()); });
  return found == holds.end() ? "" : found->hold.hold;
}

Result<std::string> hold_on_agent(Store& store, const AgentId& agent) {
  TRY_SET(const std::vector<LegalHolds::InForce> holds, store.holds.all());
  for (const LegalHolds::InForce& one : holds) {
    const std::string& session = one.hold.of_session;
    if (!audit::hold_covers(one.hold, {agent.agent, agent.user, session})) continue;
    TRY_SET(const int64_t has_it, store.sessions.count({session, agent.agent, agent.user}));
    if (session.empty() || has_it != 0) return one.hold.hold;
  }
  return "";
}

}  // namespace interlock::engine
