#include "engine/call/pushes.h"

#include "engine/sessions/decision_entry.h"
#include "rules/gather/pushes.h"

namespace interlock::engine {

Result<Call> with_its_line(Store& store, Call call) {
  std::map<int64_t, rules::Score> steps;
  for (const Json& index : call.tool.args["begun"].items()) {
    TRY_SET(const DecisionEntry entry, DecisionEntry::read(store, index.integer()));
    if (entry.is_erased) continue;
    const bool is_line = !entry.tool_call().is_connection();
    const auto says_it = rules::is_upload(call.tool) ? rules::says_upload : rules::says_push;
    const rules::Says says = is_line ? says_it(entry.payload.facts, call.tool.args) : rules::Says::nearly;
    if (says == rules::Says::no) continue;
    steps[entry.index] = entry.payload.session.labels.untrusted;
    if (says != rules::Says::yes || (entry.fields.approval.empty() && entry.fields.grants.empty())) continue;
    call.covered_by = entry.index;
    call.granted_data = entry.fields.grants.empty() ? std::nullopt : std::optional(entry.payload.decision.data.level);
  }
  TRY_SET(const Session session, store.sessions.open(call.caller));
  if (session.repeats.size() >= Session::kMaxRepeats) steps.clear();  // what else it has read is not known
  Json::Array begun;
  for (auto [record, untrusted] : steps) {
    for (const rules::Score& repeat : session.repeats) {
      if (!steps.contains(repeat.record)) untrusted.raise(repeat);
    }
    begun.push_back(Json::object({{"record", record}, {"untrusted", codec::write(untrusted)}}));
  }
  call.tool.args.set("begun", std::move(begun));
  return call;
}

}  // namespace interlock::engine
