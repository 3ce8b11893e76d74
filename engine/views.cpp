#include "engine/views.h"

#include "rules/codec.h"

namespace interlock::engine {

Result<Json> decision_view(audit::Log& log, const Entry& decision, bool reveal) {
  const Json& envelope = decision.envelope;
  const Caller caller{envelope["agent"].string(), static_cast<uid_t>(envelope["user"].integer()),
                      envelope["session"].string()};
  TRY_SET(const std::optional<Session> session, Sessions(log).find(caller));
  if (!session) return unavailable("the database has lost the session of record {}", decision.index());
  TRY_SET(const rules::Scanner scanner, Sessions(log).scanner(*session));

  Json view = answer_of(decision);
  for (const std::string_view key : {"time", "agent", "session", "tool", "confined"}) view.set(key, envelope[key]);
  const Json& request = decision.payload["request"];
  view.set("request", reveal ? request : scanner.masked(request));
  view.set("masked", view["request"] != request);
  return view.set("cwd", decision.payload["facts"]["cwd"]).set("decision", decision.payload["decision"]);
}

Result<Json> request_view(audit::Log& log, const approvals::Request& request, bool reveal) {
  TRY_SET(const Entry decision, Entry::read(log, request.record));
  TRY_SET(Json view, decision_view(log, decision, reveal));
  view.set("id", request.id).set("state", name_of(request.state_at(log.now())));
  return view.set("expires", format_time(request.expires))
      .set("needs", request.terms.approvals)
      .set("voters", request.voters);
}

Json session_view(const Session& session) {
  Json view = session.caller.fields().set("workspace", session.workspace).set("labels", rules::to_json(session.labels));
  return view.set("data", session.labels.data.level).set("untrusted", session.labels.untrusted.level);
}

}  // namespace interlock::engine
