#include "app/daemon/methods.h"
#include "base/fields.h"
#include "base/path.h"
#include "engine/desk.h"

namespace interlock::app {
namespace {

using engine::Desk;
using enum Fields::Need;

// What to do, once all the parameters have been found right.
using Action = std::function<void(Desk&, const Reply<Json>&)>;

constexpr size_t kMaxNoteBytes = 2000;

template <typename Method, typename... Args>
Action action(Method method, const Args&... args) {
  return [=](Desk& desk, const Reply<Json>& reply) { (desk.*method)(args..., reply); };
}

std::string read_note(Fields& fields, std::string_view key) {
  std::string note = fields.text(key, optional);
  if (note.size() > kMaxNoteBytes) fields.reject(fmt::format("\"{}\" is over {} bytes", key, kMaxNoteBytes));
  return note;
}

engine::SessionName read_session(Fields& fields) {
  return {fields.name("session", required), fields.name("agent", optional), fields.integer("user", 0, UINT32_MAX)};
}

std::string read_path(Fields& fields) {
  fields.any("path", required);
  return normal_path(fields.path("path"));
}

int64_t read_index(Fields& fields, std::string_view key) {
  fields.any(key, required);
  return fields.integer(key, 0, int64_t{1} << 53).value_or(0);
}

Action try_call(Fields& fields) {
  engine::Call call;
  call.tool = {"", fields.name("tool", required), fields.object("args", required), fields.flag("confined")};
  call.cwd = fields.path("cwd");
  return action(&Desk::try_call, read_session(fields), call);
}

Action vote(Fields& fields, bool approve) {
  return action(&Desk::answer_request, fields.name("id", required), approve, read_note(fields, "note"));
}

}  // namespace

net::Methods operator_methods(engine::Engine& engine) {
  const std::pair<const char*, Action (*)(Fields&)> readers[] = {
      {"approvals.list", [](Fields&) { return action(&Desk::list_requests); }},
      {"approvals.show",
       [](Fields& f) { return action(&Desk::show_request, f.name("id", required), f.flag("reveal")); }},
      {"approvals.approve", [](Fields& f) { return vote(f, true); }},
      {"approvals.deny", [](Fields& f) { return vote(f, false); }},
      {"sessions.list",
       [](Fields& f) { return action(&Desk::list_sessions, f.integer("limit", 1, 100'000).value_or(100)); }},
      {"sessions.show", [](Fields& f) { return action(&Desk::show_session, read_session(f)); }},
      {"sessions.clear", [](Fields& f) { return action(&Desk::clear_session, read_session(f), read_note(f, "why")); }},
      {"sessions.check", try_call},
      {"files.list", [](Fields& f) { return action(&Desk::list_files, read_path(f)); }},
      {"files.clear", [](Fields& f) { return action(&Desk::clear_files, read_path(f), read_note(f, "why")); }},
      {"records.explain", [](Fields& f) { return action(&Desk::explain, read_index(f, "record"), f.flag("reveal")); }},
      {"records.read", [](Fields& f) { return action(&Desk::read_records, read_index(f, "from")); }},
      {"policy.show", [](Fields&) { return action(&Desk::show_policy); }},
      {"policy.reload", [](Fields&) { return action(&Desk::reload_policy); }},
  };
  net::Methods methods;
  for (const auto& [name, reader] : readers) {
    methods[name] = [&engine, read = reader](const Json& params, const std::shared_ptr<net::Peer>& peer,
                                             const Reply<Json>& reply) {
      Fields fields(params);
      const Action act = read(fields);
      if (const Result<void> right = fields.finish(); !right) return reply(Failure(right.error()));
      Desk desk(engine, peer->user());
      act(desk, reply);
    };
  }
  return methods;
}

}  // namespace interlock::app
