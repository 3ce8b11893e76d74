// What an agent asks besides tool calls.

#include "engine/call/definitions.h"
#include "engine/consent/consent.h"
#include "engine/consent/voiding.h"
#include "engine/engine.h"
#include "engine/sessions/file_reads.h"

namespace interlock::engine {
namespace {

using approvals::State;
using audit::Log;

Result<approvals::Request> own_request(Log& log, const Caller& caller, const std::string& id) {
  TRY_SET(const std::optional<approvals::Request> request, approvals::Requests(log.database()).find(id));
  // Another agent's request looks just like one that does not exist.
  if (!request || request->agent != caller.agent_key()) {
    return invalid("there is no request \"{}\"; wait for the `approval` that a held call returned", id);
  }
  return *request;
}

Result<Json> state_of(Log& log, const Caller& caller, const std::string& id) {
  TRY_SET(const approvals::Request request, own_request(log, caller, id));
  const State state = request.state_at(log.now());
  Json answer = Json::object({{"state", name_of(state == State::used ? State::approved : state)}});
  TRY_SET(const std::string note, note_of(log, request));
  if (!note.empty()) answer.set("note", note);
  return answer;
}

Result<Json> pin_definitions(Log& log, const Caller& caller, const Json& tools) {
  Definitions definitions(log, caller);
  Json pinned = Json::object();
  Strings changed;
  for (const auto& [tool, definition] : tools.members()) {
    TRY_SET(const Definitions::Standing standing, definitions.standing(tool, definition));
    TRY(definitions.note_listing(tool, definition, standing));
    if (standing == Definitions::Standing::changed) changed.push_back(tool);
    if (standing != Definitions::Standing::first) continue;
    TRY(definitions.accept(tool, definition));
    pinned.set(tool, definition);
  }
  if (!pinned.members().empty()) {
    TRY_SET(const Session session, Sessions(log).open(caller));
    TRY(Sessions(log).record(session, "define", Json().set("tools", pinned.members().size()),
                             Json().set("tools", pinned)));
  }
  return Json::object({{"changed", changed}});
}

Result<Session> take_on_labels(Log& log, const rules::Policy& policy, const Caller& caller, const std::string& from) {
  Sessions sessions(log);
  TRY_SET(Session session, sessions.open(caller));
  TRY_SET(std::optional<Session> parent, sessions.find(Caller{caller.agent, caller.user, from}));
  if (!parent) return invalid("there is no session \"{}\" to inherit from; name one that this agent has used", from);
  if (parent->id == session.id) return session;
  TRY(assume_open_searches(log, *parent));
  parent->labels.raise(parent->pending(), 0);
  TRY_SET(const int64_t record, sessions.record(session, "inherit", parent->labels_json().set("from", from)));
  // The parent's causes stay under its own key, to be erased with it.
  const std::string cause = "going on from the session " + from;
  TRY(sessions.raise(session, {{parent->labels.data.level, cause}, {parent->labels.untrusted.level, cause}}, record));
  TRY(void_after_rise(log, policy, session));
  return session;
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

void Engine::wait(const Caller& caller, const std::string& approval, Millis timeout, Waiters::IsGone is_gone,
                  const Reply<Json>& reply) {
  const auto look = [caller, approval](Log& log) { return state_of(log, caller, approval); };
  // Replies keep their order, so a vote that commits after this look is also heard of after it.
  journal_.commit<Json>(look, [this, look, agent = caller.agent, approval, timeout, is_gone = std::move(is_gone),
                               reply](Result<Json> state) {
    if (!state || (*state)["state"] != Json("pending") || timeout == 0 || stopping_) return reply(std::move(state));
    const auto wake = [this, look, agent, reply](bool) {
      // A stop makes it void, even if the log cannot say so yet.
      if (context_.stops->cover(agent)) return reply(Json::object({{"state", name_of(State::voided)}}));
      journal_.commit<Json>(look, reply);
    };
    waiters_.add(lower(trim(approval)), agent, timeout, wake, is_gone);
  });
}

void Engine::withdraw(const Caller& caller, const std::string& approval, const Reply<Json>& reply) {
  journal_.commit<Json>(
      [caller, approval](Log& log) -> Result<Json> {
        TRY_SET(approvals::Request request, own_request(log, caller, approval));
        const State state = request.state_at(log.now());
        if (state == State::pending || state == State::approved) TRY(make_void(log, request, "withdrawn"));
        return state_of(log, caller, approval);
      },
      reply);
}

void Engine::define(Caller caller, Json tools, const Reply<Json>& reply) {
  journal_.commit<Json>(
      [caller = std::move(caller), tools = std::move(tools)](Log& log) { return pin_definitions(log, caller, tools); },
      reply);
}

void Engine::inherit(Caller caller, std::string from, const Reply<Json>& reply) {
  const auto policy = policy_for(caller);
  journal_.commit<Session>([caller = std::move(caller), from = std::move(from),
                            policy](Log& log) { return take_on_labels(log, *policy, caller, from); },
                           [this, reply](const Result<Session>& session) {
                             if (!session) return reply(Failure(session.error()));
                             sandboxes_.reconsider(session->id);
                             reply(session->labels_json());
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
