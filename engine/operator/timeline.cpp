#include "engine/operator/timeline.h"

#include "audit/query/event_text.h"
#include "audit/read/damage.h"
#include "audit/search/answers.h"
#include "audit/search/search.h"
#include "rules/evaluate/wording.h"

namespace interlock::engine {
namespace {

// Calls wait meanwhile. So many are read only where the index has yet to reach.
constexpr int64_t kMostRecordsRead = 20'000;

Json with_damage(Json view, const audit::Source& source) {
  return source.damage().empty() ? view : view.set("damage", source.damage());
}

Result<Json> event_in_timeline(audit::Log& log, audit::Source& source, audit::Answers& answers,
                               const rules::Scanner& scanner, const Json& envelope) {
  const Result<Json> opened = audit::is_told_from_payload(envelope) ? log.payload(envelope) : Json();
  if (!opened) TRY(source.note_damage({Error::Kind::invalid, opened.error().message}));
  const Json payload = opened.value_or(Json());
  Json event = envelope["kind"] == Json("decision") ? answer_of({envelope, payload}) : Json::object();
  event.set("record", envelope["index"]);
  for (const std::string_view key : {"time", "kind", "approval", "unjudged"}) {
    if (const Json* value = envelope.find(key)) event.set(key, *value);
  }
  TRY_SET(const Json answer, answers.to(envelope));
  if (!answer.is_null()) event.set("answer", answer);
  return event.set("text", audit::event_text(envelope, scanner.masked(payload), !opened, rules::show_call));
}

}  // namespace

Result<Json> timeline_of(audit::Log& log, const std::string& home, const Session& session, int64_t before,
                         int64_t limit) {
  TRY_SET(audit::Source source, audit::open_checked(home, audit::Source::Reach::envelopes));
  const audit::Query wanted{.equal = {{"session", session.caller.session}}};
  std::vector<Json> envelopes;
  const audit::Search how{.run = {0, before}, .newest_first = true, .most_read = kMostRecordsRead};
  TRY_SET(audit::Run left, audit::search(source, wanted, how, [&](const Json& envelope) {
            if (Entry{envelope}.caller().agent_key() == session.caller.agent_key()) envelopes.push_back(envelope);
            return std::ssize(envelopes) <= limit;
          }));
  if (std::ssize(envelopes) > limit) {
    left = {0, envelopes.back()["index"].integer() + 1};
    envelopes.pop_back();
  }
  std::ranges::reverse(envelopes);

  TRY_SET(const rules::Scanner scanner, Sessions(log).scanner(session));
  audit::Answers answers(source, true);
  Json events = Json::Array();
  for (const Json& envelope : envelopes) {
    TRY_SET(Json event, event_in_timeline(log, source, answers, scanner, envelope));
    events.push(std::move(event));
  }
  Json timeline = session.labels_json().set("more", left.first < left.end).set("events", events);
  if (left.first < left.end) timeline.set("before", left.end);
  return with_damage(timeline.set("session", session.caller.session).set("agent", session.caller.agent), source);
}

Result<Json> with_aftermath(audit::Log& log, const std::string& home, const Entry& decision, Json view) {
  TRY_SET(audit::Source source, audit::open_checked(home, audit::Source::Reach::envelopes));
  TRY(audit::check_link(source, decision.index(), decision.envelope.dump()));
  for (const std::string_view key : {"user", "unjudged", "deciding_rules"}) {
    if (const Json* value = decision.envelope.find(key)) view.set(key, *value);
  }
  TRY_SET(Json answer, audit::Answers(source, true).to(decision.envelope));
  if (answer.is_null()) return with_damage(std::move(view), source);
  TRY_SET(const std::optional<Session> session, Sessions(log).find(decision.caller()));
  TRY_SET(const rules::Scanner scanner, Sessions(log).scanner(session.value_or(Session())));
  answer.set("votes", json_array(answer["votes"].items(), [&](Json vote) {
               const Json note = Entry::read(log, vote["record"].integer()).value_or(Entry()).payload["note"];
               return note.is_null() ? vote : vote.set("note", scanner.masked(note));
             }));
  return with_damage(std::move(view.set("answer", answer)), source);
}

}  // namespace interlock::engine
