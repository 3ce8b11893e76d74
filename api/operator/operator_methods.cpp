#include "api/methods.h"
#include "base/json/fields.h"
#include "base/text/path.h"
#include "engine/consent/granting.h"
#include "engine/operator/signoff.h"
#include "engine/retention/legal_holds.h"

namespace interlock::api {
namespace {

using audit::Log;
using engine::OperatorApi;
using enum Fields::Need;

// What to do, once all the parameters have been found right.
using Action = std::function<void(OperatorApi&, const Reply<Json>&)>;

constexpr size_t kMaxNoteBytes = 2000;
constexpr int64_t kLastIndex = int64_t{1} << 53;

template <typename Method, typename... Args>
Action action(Method method, const Args&... args) {
  return [=](OperatorApi& desk, const Reply<Json>& reply) { (desk.*method)(args..., reply); };
}

// For work that needs nothing but the log and the operator.
template <typename Work, typename... Args>
Action work_as(std::string_view role, Work work, const Args&... args) {
  return action(&OperatorApi::as, role,
                OperatorApi::Work([=](Log& log, const Approver& by) { return work(log, by, args...); }));
}

Action reading_as(std::string_view role, const OperatorApi::Work& work) {
  return action(&OperatorApi::read, role, work);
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
  return fields.integer(key, 0, kLastIndex).value_or(0);
}

Action try_call(Fields& fields) {
  engine::Call call;
  call.tool = {"", fields.name("tool", required), fields.object("args", required), fields.flag("confined")};
  call.cwd = fields.path("cwd");
  return action(&OperatorApi::try_call, read_session(fields), call);
}

// What is signed has one spelling.
std::string read_exact_time(Fields& fields, std::string_view key) {
  std::string text = fields.name(key, required);
  const Result<TimeSpan> time = parse_time(text);
  if (!time || time->first < 0 || format_time(time->first) != text)
    fields.reject(fmt::format("write \"{}\" as in 2026-03-01T14:30:00.000Z", key));
  return text;
}

Action sign_off(Fields& fields) {
  Json signoff = Json::object({{"from", read_exact_time(fields, "from")},
                               {"to", read_exact_time(fields, "to")},
                               {"size", read_index(fields, "size")}});
  for (const std::string_view key : {"root", "key", "signature"}) signoff.set(key, fields.name(key, required));
  return work_as(OperatorApi::kAnyRole, engine::record_signoff, signoff, fields.texts("findings"));
}

Json read_grant(Fields& outer) {
  const Json& grant = outer.object("grant", optional);
  if (grant.is_null()) return {};
  Fields fields(grant);
  fields.name("kind", required);
  const std::string scope = fields.name("scope", required);
  if (scope != "session" && scope != "agent") fields.reject(R"("scope" is "session" or "agent")");
  read_exact_time(fields, "until");
  if (const Result<void> right = fields.finish(); !right) outer.reject("in \"grant\", " + right.error().message);
  return grant;
}

Action vote(Fields& fields, bool approve) {
  const engine::Answer answer{fields.name("id", required),
                              approve,
                              read_note(fields, "note"),
                              approve ? read_grant(fields) : Json(),
                              fields.name("key", fields.has("signature") ? required : optional),
                              fields.name("signature", fields.has("key") ? required : optional)};
  return action(&OperatorApi::answer_request, answer);
}

std::optional<Strings> read_names(Fields& fields, std::string_view key) {
  Strings names;
  for (const std::string& name : fields.texts(key)) add_once(names, lower(name));
  if (!std::ranges::all_of(names, is_plain_name))
    fields.reject(fmt::format("each of \"{}\" is 1 to 64 letters, digits and \"._@-\"", key));
  return fields.has(key) ? std::optional(names) : std::nullopt;
}

Action add_person(Fields& fields) {
  engine::PersonChange change{fields.name("name", required), read_names(fields, "roles"), read_names(fields, "groups"),
                              fields.integer("user", 0, UINT32_MAX - 1)};
  if (fields.has("key")) {
    change.key = {change.name, fields.name("key", required), "terminal", fields.name("label", optional),
                  fields.flag("passphrase")};
  }
  const auto is_role = [](const std::string& role) { return includes(every_role(), role); };
  if (change.roles && (change.roles->empty() || !std::ranges::all_of(*change.roles, is_role))) {
    fields.reject(fmt::format("give one or more of the roles {}", join(every_role(), ", ")));
  }
  return work_as("administer", engine::enrol_person, change);
}

Action add_key(Fields& fields) {
  return action(&OperatorApi::enrol_key, engine::NewKey{fields.name("name", required), fields.name("key", required),
                                                        "terminal", fields.name("label", optional),
                                                        fields.flag("passphrase"), fields.name("replaces", optional)});
}

std::string read_stopped_agent(Fields& fields) {
  std::string agent = fields.name("agent", optional);
  if (agent.size() > engine::Stops::kMaxAgentBytes) fields.reject("no agent has so long a name");
  return agent;
}

void run_review(Reviews& reviews, const Json& request, const std::shared_ptr<net::Peer>& peer,
                const Reply<Json>& reply) {
  const auto task = std::make_shared<std::shared_ptr<void>>();
  const auto send = [peer](Json piece, const net::Task& more) {
    peer->notify("output", std::move(piece));
    peer->is_behind() ? peer->when_drained(more) : more();
  };
  const auto when_gone = peer->when_gone([task] { task->reset(); });
  *task = reviews.run({peer->user()}, request, send,
                      [when_gone, reply](Result<Json> summary) { reply(std::move(summary)); });
}

// Sends the envelope of each record that concerns operators, for as long as the connection lasts.
void follow(engine::Engine& engine, const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply) {
  struct Following {
    std::shared_ptr<engine::Events::Listener> listener;
    std::shared_ptr<net::Task> when_gone;
    bool has_missed = false;
  };
  const OperatorApi desk(engine, {peer->user()});
  if (const Result<Approver> known = desk.known_as("approve"); !known) return reply(Failure(known.error()));
  const auto following = std::make_shared<Following>();
  following->when_gone = peer->when_gone([following] { *following = {}; });
  following->listener = engine.events().subscribe([desk, peer, following](const Json& envelope) {
    if (following->has_missed || !desk.known_as("approve")) return;
    if (!peer->is_behind()) return peer->notify("event", envelope);
    following->has_missed = true;
    peer->when_drained([peer, following] {
      following->has_missed = false;
      peer->notify("missed", Json::object());
    });
  });
  reply(Json::object());
}

}  // namespace

std::map<std::string, OperatorMethod, std::less<>> operator_table(engine::Engine& engine) {
  const std::pair<const char*, Action (*)(Fields&)> readers[] = {
      {"whoami", [](Fields&) { return action(&OperatorApi::whoami); }},
      {"stop", [](Fields& f) { return action(&OperatorApi::stop, read_stopped_agent(f), read_note(f, "why")); }},
      {"resume", [](Fields& f) { return action(&OperatorApi::resume, read_stopped_agent(f), f.flag("keep_named")); }},
      {"approvers.list", [](Fields&) { return reading_as(OperatorApi::kAnyRole, engine::list_people); }},
      {"approvers.add", add_person},
      {"approvers.add_key", add_key},
      {"approvers.revoke",
       [](Fields& f) {
         return work_as(OperatorApi::kAnyRole, engine::revoke_approver, f.name("name", required),
                        f.name("key", optional));
       }},
      {"grants.list",
       [](Fields&) {
         return reading_as("approve", [](Log& log, const Approver&) { return engine::list_grants(log); });
       }},
      {"grants.revoke", [](Fields& f) { return work_as("approve", engine::revoke_grant, f.name("id", required)); }},
      {"approvals.list",
       [](Fields& f) {
         return action(&OperatorApi::list_requests, f.integer("after", 0, kLastIndex).value_or(0),
                       f.integer("limit", 1, kLastIndex).value_or(kLastIndex));
       }},
      {"approvals.show",
       [](Fields& f) { return action(&OperatorApi::show_request, f.name("id", required), f.flag("reveal")); }},
      {"approvals.approve", [](Fields& f) { return vote(f, true); }},
      {"approvals.deny", [](Fields& f) { return vote(f, false); }},
      {"sessions.list",
       [](Fields& f) { return action(&OperatorApi::list_sessions, f.integer("limit", 1, 100'000).value_or(100)); }},
      {"sessions.show", [](Fields& f) { return action(&OperatorApi::show_session, read_session(f)); }},
      {"sessions.clear",
       [](Fields& f) { return action(&OperatorApi::clear_session, read_session(f), read_note(f, "why")); }},
      {"sessions.timeline",
       [](Fields& f) {
         return action(&OperatorApi::show_timeline, read_session(f),
                       f.integer("before", 0, kLastIndex).value_or(kLastIndex),
                       f.integer("limit", 1, 500).value_or(100));
       }},
      {"sessions.check", try_call},
      {"files.list", [](Fields& f) { return action(&OperatorApi::list_files, read_path(f)); }},
      {"files.clear", [](Fields& f) { return action(&OperatorApi::clear_files, read_path(f), read_note(f, "why")); }},
      {"records.explain",
       [](Fields& f) { return action(&OperatorApi::explain, read_index(f, "record"), f.flag("reveal")); }},
      {"records.read", [](Fields& f) { return action(&OperatorApi::read_records, read_index(f, "from")); }},
      {"audit.erase",
       [](Fields& f) { return action(&OperatorApi::erase_session, read_session(f), read_note(f, "why")); }},
      {"audit.expire", [](Fields&) { return action(&OperatorApi::expire_payloads); }},
      {"audit.signoff", sign_off},
      {"holds.list", [](Fields&) { return reading_as(OperatorApi::kAnyRole, engine::list_holds); }},
      {"holds.place",
       [](Fields& f) {
         return work_as("review", engine::place_hold, f.name("agent", optional), f.name("session", optional),
                        read_note(f, "why"));
       }},
      {"holds.release",
       [](Fields& f) {
         return work_as("administer", engine::release_hold, f.name("id", required), read_note(f, "why"));
       }},
      {"policy.show", [](Fields&) { return action(&OperatorApi::show_policy); }},
      {"policy.reload", [](Fields&) { return action(&OperatorApi::reload_policy); }},
  };
  std::map<std::string, OperatorMethod, std::less<>> table;
  for (const auto& [name, reader] : readers) {
    table[name] = [&engine, read = reader](const Json& params, const engine::Operator& who, const Reply<Json>& reply) {
      Fields fields(params);
      const Action act = read(fields);
      if (const Result<void> right = fields.finish(); !right) return reply(Failure(right.error()));
      OperatorApi desk(engine, who);
      act(desk, reply);
    };
  }
  return table;
}

net::Methods operator_methods(engine::Engine& engine, Reviews& reviews) {
  using Peer = std::shared_ptr<net::Peer>;
  net::Methods methods;
  for (const auto& entry : operator_table(engine)) {
    methods[entry.first] = [method = entry.second](const Json& params, const Peer& peer, const Reply<Json>& reply) {
      method(params, {peer->user()}, reply);
    };
  }
  methods["approvals.follow"] = [&engine](const Json&, const Peer& peer, const Reply<Json>& reply) {
    follow(engine, peer, reply);
  };
  methods["log.damage"] = [&reviews](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    reviews.tell_damage(params, {peer->user()}, reply);
  };
  methods["review.record"] = [&reviews](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    reviews.record({peer->user()}, params, reply);
  };
  methods["review.run"] = [&reviews](const Json& params, const Peer& peer, const Reply<Json>& reply) {
    run_review(reviews, params, peer, reply);
  };
  return methods;
}

}  // namespace interlock::api
