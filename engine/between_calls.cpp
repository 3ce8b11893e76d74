// What an agent asks besides tool calls: passing on the user's words, waiting for a person, ending a session.

#include "engine/consent.h"
#include "engine/engine.h"

namespace interlock::engine {
namespace {

using approvals::State;
using audit::Log;

Result<Json> state_of(Log& log, const Caller& caller, const std::string& id) {
  TRY_SET(const std::optional<approvals::Request> request, approvals::Requests(log.database()).find(id));
  TRY_SET(const Session session, request ? Sessions(log).get(request->session) : Session());
  // Another agent's request looks just like one that does not exist.
  if (!request || session.caller.agent != caller.agent || session.caller.user != caller.user) {
    return invalid("there is no request \"{}\"; wait for the `approval` that a held call returned", id);
  }
  const State state = request->state_at(log.now());
  Json answer = Json::object({{"state", name_of(state == State::used ? State::approved : state)}});
  TRY_SET(const std::string note, note_of(log, *request));
  if (!note.empty()) answer.set("note", note);
  return answer;
}

}  // namespace

void Engine::prompt(Caller caller, std::string text, const Reply<Json>& reply) {
  journal_.commit<Json>(
      [caller = std::move(caller), text = std::move(text)](Log& log) -> Result<Json> {
        Sessions sessions(log);
        TRY_SET(const Session session, sessions.open(caller));
        TRY_SET(const int64_t record, sessions.record(session, "prompt", Json::object(), Json().set("text", text)));
        TRY(sessions.add_words(session, record, true));
        return Json::object();
      },
      reply);
}

void Engine::wait(const Caller& caller, const std::string& approval, Millis timeout, const Reply<Json>& reply) {
  const auto look = [caller, approval](Log& log) { return state_of(log, caller, approval); };
  // Replies keep their order, so a vote that commits after this look is also heard of after it.
  journal_.commit<Json>(look, [this, look, approval, timeout, reply](Result<Json> state) {
    if (!state || (*state)["state"] != Json("pending") || timeout == 0 || stopping_) return reply(std::move(state));
    waiters_.add(lower(trim(approval)), timeout, [this, look, reply](bool) { journal_.commit<Json>(look, reply); });
  });
}

void Engine::end(const Caller& caller, const Reply<Json>& reply) {
  journal_.commit<int64_t>(
      [caller](Log& log) -> Result<int64_t> {
        TRY_SET(const Session session, Sessions(log).open(caller));
        TRY(Sessions(log).record(session, "end", Json::object()));
        return session.id;
      },
      [this, reply](const Result<int64_t>& session) {
        if (!session) return reply(Failure(session.error()));
        sandboxes_.end(*session, "the session was ended", [reply] { reply(Json::object()); });
      });
}

}  // namespace interlock::engine
