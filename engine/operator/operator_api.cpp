#include "engine/operator/operator_api.h"

#include "approvals/people/approvers.h"
#include "audit/keys/master_key.h"
#include "audit/read/damage.h"
#include "base/os/files.h"
#include "engine/agents/agents.h"
#include "engine/consent/voiding.h"
#include "engine/operator/timeline.h"
#include "engine/operator/views.h"
#include "engine/retention/erasure.h"
#include "engine/retention/legal_holds.h"
#include "engine/sessions/file_labels.h"
#include "rules/facts/payload.h"
#include "rules/load/load.h"

namespace interlock::engine {
namespace {

using approvals::Request;
using approvals::Requests;
using audit::Log;

// Reading more at once would keep calls waiting.
constexpr int64_t kPageRecords = 500;
constexpr size_t kPageBytes = 4 << 20;

Result<Approver> identify(const Roster& roster, const Operator& who, std::string_view role) {
  const Approver* person = who.user ? roster.of_user(*who.user) : roster.holder_of(who.key);
  if (person == nullptr) {
    return invalid("{} is not enrolled; an administrator can mend that with `interlock approvers add`",
                   who.user ? fmt::format("user {}", *who.user) : "that key");
  }
  if (role != OperatorApi::kAnyRole && !person->may(role))
    return invalid("{} does not have the role {}", person->name, role);
  return *person;
}

Failure no_such_agent(const std::string& name, std::string_view what) {
  return invalid("there is no agent \"{}\", so nothing was {}; `interlock agents list` shows them", name, what);
}

Result<void> record_access(Log& log, const Approver& by, std::string_view purpose, Json fields) {
  TRY(log.append("access", std::move(fields.set("by", by.name).set("purpose", purpose))));
  return {};
}

std::function<Result<Json>(Log&)> done_by(const Operator& who, std::string_view role, OperatorApi::Work work) {
  return [who, role, work = std::move(work)](Log& log) -> Result<Json> {
    TRY_SET(const Roster roster, approvals::Approvers(log.database()).load());
    TRY_SET(const Approver by, identify(roster, who, role));
    return work(log, by);
  };
}

}  // namespace

void OperatorApi::as(std::string_view role, Work work, const Reply<Json>& reply) {
  engine_.journal().commit_or_not<Json>(done_by(who_, role, std::move(work)), reply);
}

void OperatorApi::read(std::string_view role, Work work, const Reply<Json>& reply) {
  engine_.journal().read<Json>(done_by(who_, role, std::move(work)), reply);
}

Result<Approver> OperatorApi::known_as(std::string_view role) const { return identify(engine_.roster(), who_, role); }

void OperatorApi::whoami(const Reply<Json>& reply) {
  const Result<Approver> me = known_as(kAnyRole);
  if (!me) return reply(Failure(me.error()));
  const Context& context = engine_.context();
  reply(person_view(*me)
            .set("origin", engine_.origin())
            .set("mode", context.policy->watch ? "watch" : "enforce")
            .set("agents", engine_.agents().names())
            .set("stopped", context.stops->json()));
}

void OperatorApi::stop(const std::string& agent, const std::string& why, const Reply<Json>& reply) {
  const Result<Approver> by = known_as(kAnyRole);
  if (!by) return reply(Failure(by.error()));
  // Agents' names are in lower case, and a stop must not miss one for its spelling.
  const std::string name = lower(trim(agent));
  if (agent != Stops::kAll && !includes(engine_.agents().names(), name)) return reply(no_such_agent(agent, "stopped"));
  engine_.halt(name, {wall_clock(), by->name, why}, reply);
}

void OperatorApi::resume(const std::string& agent, bool keep_named, const Reply<Json>& reply) {
  const Result<Approver> by = known_as("administer");
  if (!by) return reply(Failure(by.error()));
  // An earlier release may have stopped any name, in any spelling.
  const auto& stops = engine_.context().stops->agents;
  const std::string name = stops.contains(agent) ? agent : lower(trim(agent));
  if (agent != Stops::kAll && (name.empty() || !(stops.contains(name) || includes(engine_.agents().names(), name))))
    return reply(no_such_agent(agent, "resumed"));
  if (keep_named && agent == Stops::kAll && !stops.contains(name)) return engine_.lift_stops({}, by->name, reply);
  engine_.resume(name, by->name, reply);
}

void OperatorApi::enrol_key(const NewKey& key, const Reply<Json>& reply) {
  // Or a stolen browser could outlive its own revocation.
  if (!who_.user) return reply(invalid("keys are enrolled from the command line"));
  as(
      kAnyRole,
      [key, holder = *who_.user](Log& log, const Approver& by) { return engine::enrol_key(log, by, holder, key); },
      reply);
}

void OperatorApi::list_requests(int64_t after, int64_t limit, const Reply<Json>& reply) {
  const auto work = [after, limit](Log& log, const Approver&) -> Result<Json> {
    TRY_SET(const std::vector<Request> pending, Requests(log.database()).pending(log.now(), after, limit));
    Json list = Json::Array();
    for (const Request& request : pending) {
      TRY_SET(Json summary, request_summary(log, request));
      list.push(std::move(summary));
    }
    return list;
  };
  read("approve", work, reply);
}

void OperatorApi::show_request(const std::string& id, bool reveal, const Reply<Json>& reply) {
  const auto work = [id, reveal, host = engine_.context().policy](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const Request request, find_request(log, id));
    if (reveal || request.state_at(log.now()) != approvals::State::pending) {
      TRY(record_access(log, by, "show", Json::object({{"record", request.record}, {"revealed", reveal}})));
    }
    TRY_SET(const Session session, Sessions(log).get(request.session));
    TRY_SET(const auto policy, policy_of(log, host, session.caller));
    TRY_SET(Json view, request_view(log, *policy, request, by, reveal));
    std::vector<int64_t> shown = {request.record};
    for (const Json& vote : view["votes"].items()) shown.push_back(vote["record"].integer());
    for (const int64_t record : shown) {
      if (!audit::is_named_by_next(log.database(), record))
        view.set("damage", fmt::format("record {} is not the one that the next record names", record));
    }
    return view;
  };
  read("approve", work, reply);
}

void OperatorApi::answer_request(const Answer& answer, const Reply<Json>& reply) {
  as(
      kAnyRole,
      [answer, host = engine_.context()](Log& log, const Approver& by) -> Result<Json> {
        TRY_SET(const Request request, find_request(log, answer.request));
        TRY_SET(const Session session, Sessions(log).get(request.session));
        TRY_SET(const Context context, setting_of(log, host, session.caller));
        return cast_vote(log, context, by, answer);
      },
      reply);
}

void OperatorApi::list_sessions(int64_t limit, const Reply<Json>& reply) {
  const auto work = [limit](Log& log, const Approver&) -> Result<Json> {
    TRY_SET(const std::vector<Session> sessions, Sessions(log).named("", limit));
    return json_array(sessions, [](const Session& session) {
      return session.caller.fields()
          .set("data", session.labels.data.level)
          .set("untrusted", session.labels.untrusted.level);
    });
  };
  read(kAnyRole, work, reply);
}

void OperatorApi::show_session(const SessionName& name, const Reply<Json>& reply) {
  const auto work = [name](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const Session session, Sessions(log).find(name));
    TRY(record_access(log, by, "session", session.caller.fields()));
    return session_view(session);
  };
  read("review", work, reply);
}

void OperatorApi::show_timeline(const SessionName& name, int64_t before, int64_t limit, const Reply<Json>& reply) {
  const auto work = [name, before, limit, home = engine_.context().home](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const Session session, Sessions(log).find(name));
    TRY_SET(Json timeline, timeline_of(log, home, session, before, limit));
    TRY(record_access(log, by, "timeline",
                      Json::object({{"of_session", session.caller.session}, {"of_agent", session.caller.agent}})));
    return timeline;
  };
  read("review", work, reply);
}

void OperatorApi::without_sandbox(const SessionName& name, const std::string& why, SessionTest is_spared,
                                  SessionWork work, const Reply<Json>& reply) {
  const auto find = [name, is_spared, work](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const Session session, Sessions(log).find(name));
    return is_spared != nullptr && is_spared(log, session) ? work(log, by, session.id) : Json(session.id);
  };
  as("administer", find, [desk = *this, why, work = std::move(work), reply](const Result<Json>& found) {
    if (!found || !found->is_integer()) return reply(found);
    desk.engine_.sandboxes().end(found->integer(), why, [desk, work, id = found->integer(), reply] {
      OperatorApi(desk).as("administer", [work, id](Log& log, const Approver& by) { return work(log, by, id); }, reply);
    });
  });
}

void OperatorApi::clear_session(const SessionName& name, const std::string& why, const Reply<Json>& reply) {
  const auto clear = [why, host = engine_.context().policy](Log& log, const Approver& by, int64_t id) -> Result<Json> {
    TRY_SET(Session session, Sessions(log).get(id));
    Json fields = session.labels_json().set("by", by.name);
    TRY_SET(const int64_t record, Sessions(log).record(session, "clear", fields, Json().set("why", why)));
    session.labels = {};
    session.searches.clear();
    TRY(Sessions(log).save(session));
    TRY_SET(const auto policy, policy_of(log, host, session.caller));
    TRY(void_after_clearing(log, *policy, session));
    return fields.set("record", record);
  };
  // The sandbox's processes and scratch files may still hold what the labels stood for.
  without_sandbox(name, "an operator cleared the session", nullptr, clear, reply);
}

void OperatorApi::erase_session(const SessionName& name, const std::string& why, const Reply<Json>& reply) {
  const auto erase = [why](Log& log, const Approver& by, int64_t id) { return begin_erasure(log, id, by.name, why); };
  const auto is_held = [](Log& log, const Session& session) {
    return !hold_on(log, session.caller).value_or("").empty();
  };
  without_sandbox(
      name, "an operator asked for the session's erasure", is_held, erase,
      [&engine = engine_, reply](const Result<Json>& begun) {
        if (!begun) return reply(begun);
        if (begun->find("hold") != nullptr) return reply(refused_by_hold(*begun));
        engine.eraser().finish([begun, reply](const Result<void>& done) { reply(with_progress(*begun, done)); });
      });
}

void OperatorApi::expire_payloads(const Reply<Json>& reply) {
  const Result<Approver> by = known_as("administer");
  by ? engine_.eraser().expire(true, reply) : reply(Failure(by.error()));
}

void OperatorApi::list_files(const std::string& path, const Reply<Json>& reply) {
  const auto work = [path](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(const sandbox::FileLabels stains, FileLabelStore(log).within(path));
    TRY(record_access(log, by, "files", Json::object()));
    return to_json(stains);
  };
  read("review", work, reply);
}

void OperatorApi::clear_files(const std::string& path, const std::string& why, const Reply<Json>& reply) {
  const auto cleared = std::make_shared<sandbox::FileLabels>();
  const auto work = [path, why, cleared](Log& log, const Approver& by) -> Result<Json> {
    FileLabelStore store(log);
    TRY_SET(*cleared, store.within(path));
    if (cleared->empty() && !exists(path))
      return invalid("there is no file {}, and none of that name has labels", path);
    const Json before = to_json(*cleared);
    for (auto& stain : *cleared) stain.second = {};
    TRY(store.apply(*cleared));
    TRY_SET(const sandbox::Labels left, store.of(path));
    if (left.any())
      return invalid("{} has its labels from a folder above it; `interlock files list` shows which to clear", path);
    Json fields = Json::object({{"by", by.name}, {"files", cleared->size()}});
    TRY_SET(const int64_t record,
            log.append("file_labels", fields, audit::kSystemKey, Json::object({{"why", why}, {"cleared", before}})));
    return fields.set("record", record);
  };
  as("administer", work, [&engine = engine_, cleared, reply](Result<Json> done) {
    if (done) engine.sandboxes().relabel(*cleared);
    reply(std::move(done));
  });
}

void OperatorApi::explain(int64_t record, bool reveal, const Reply<Json>& reply) {
  const auto work = [record, reveal, host = engine_.context()](Log& log, const Approver& by) -> Result<Json> {
    TRY_SET(Entry entry, Entry::read(log, record));
    if (const Json* decision = entry.envelope.find("decision")) {
      TRY_SET(entry, Entry::read(log, decision->integer()));
    }
    if (entry.envelope["kind"] != Json("decision")) {
      return invalid("record {} is of the kind \"{}\"; `interlock audit query --kind decision` lists those with a call",
                     record, entry.envelope["kind"].string());
    }
    TRY(record_access(log, by, "explain", Json::object({{"record", entry.index()}, {"revealed", reveal}})));
    TRY_SET(Json view, decision_view(log, *host.policy, entry, reveal));
    return with_aftermath(log, host.home, entry, std::move(view));
  };
  read("review", work, reply);
}

void OperatorApi::try_call_in(Unlocked storage, const SessionName& name, Call call, const Reply<Json>& reply) {
  const auto access = std::make_shared<StorageAccess>();
  access->storage = std::move(storage);
  const auto work = [name, call, access, host = engine_.context()](Log& log,
                                                                   const Approver& by) mutable -> Result<Json> {
    TRY_SET(Session session, Sessions(log).find(name));
    TRY(record_access(log, by, "check", session.caller.fields()));
    call.caller = session.caller;
    call.tool.agent = session.caller.agent;
    TRY_SET(const Context context, setting_of(log, host, session.caller));
    TRY_SET(const Folders folders, locate(context, call, session, *access));
    TRY_SET(const Assessment assessment, assess(log, context, call, session, folders));
    return codec::write(assessment.decision);
  };
  as("review", work, [desk = *this, name, call = std::move(call), access, reply](const Result<Json>& decision) {
    if (!access->is_wanted) return reply(decision);
    desk.engine_.storages().unlock(access->owner, [desk, name, call, reply](const Result<Unlocked>& unlocked) {
      unlocked ? OperatorApi(desk).try_call_in(*unlocked, name, call, reply) : reply(Failure(unlocked.error()));
    });
  });
}

void OperatorApi::read_records(int64_t from, const Reply<Json>& reply) {
  const auto work = [from](Log& log, const Approver& by) -> Result<Json> {
    Json records = Json::Array();
    int64_t next = from;
    for (size_t bytes = 0; next < std::min(log.size(), from + kPageRecords) && bytes < kPageBytes; ++next) {
      TRY_SET(Entry entry, Entry::read(log, next));
      bytes += entry.payload.dump().size();
      records.push(std::move(entry.envelope.set("content", std::move(entry.payload))));
    }
    Json page = Json::object({{"next", next}, {"size", log.size()}});
    TRY(record_access(log, by, "replay", Json::object({{"from", from}, {"to", next - 1}})));
    return std::move(page.set("records", std::move(records)));
  };
  read("review", work, reply);
}

void OperatorApi::show_policy(const Reply<Json>& reply) {
  const Context& context = engine_.context();
  const Json view = Json::object(
      {{"file", context.policy_file}, {"policy", context.policy->hash}, {"text", context.policy->source["text"]}});
  read("review", [view](Log&, const Approver&) { return Result<Json>(view); }, reply);
}

void OperatorApi::reload_policy(const Reply<Json>& reply) {
  const auto name = [](Log&, const Approver& by) { return Json(by.name); };
  as("administer", name, [&engine = engine_, reply](const Result<Json>& by) {
    if (!by) return reply(by);
    // A file that has gone must not quietly turn into the default policy.
    const Context& context = engine.context();
    auto policy = rules::load_policy_file(context.policy_file, context.policy->source["text"].string().empty());
    if (policy) {
      if (const Result<void> same = audit::check_key_service_region(context.home, (*policy)->region); !same)
        policy = Failure(same.error());
    }
    if (policy) return engine.adopt(*policy, by->string(), reply);
    const Failure refusal = invalid("{}; the old policy stays in force", policy.error().message);
    engine.journal().commit<int64_t>(
        [by, refusal, hash = context.policy->hash](Log& log) {
          return log.append("policy_refused", Json::object({{"by", *by}, {"policy", hash}}), audit::kSystemKey,
                            Json().set("error", refusal.value().message));
        },
        [refusal, reply](const Result<int64_t>&) { reply(refusal); });
  });
}

}  // namespace interlock::engine
