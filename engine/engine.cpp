// The path of a call, top to bottom:
//
//   call -> facts -> decision -> a person, if it is held -> record -> answer, or run in gVisor -> record the outcome
//
// Functions that take the log run on the journal's thread, inside one transaction. Their replies come only once that
// is signed and on disk, so nothing is answered or started before its record. Any error is a refusal.

#include "engine/engine.h"

#include "base/os/user.h"
#include "engine/call/definitions.h"
#include "engine/call/identity.h"
#include "engine/call/repeats.h"
#include "engine/commands/launch.h"
#include "engine/commands/oversight.h"
#include "engine/consent/consent.h"
#include "engine/consent/voiding.h"
#include "engine/recovery.h"
#include "engine/sessions/file_flow.h"
#include "engine/sessions/file_labels.h"
#include "engine/sessions/file_reads.h"
#include "net/unix/unix_socket.h"
#include "rules/arguments/arguments.h"
#include "rules/evaluate/evaluate.h"
#include "rules/facts/payload.h"
#include "rules/gather/gather.h"

namespace interlock::engine {

using audit::Log;
using Next = Judgement::Next;

constexpr std::string_view kStoppedReason = "an operator has stopped this agent; nothing runs until `interlock resume`";
constexpr std::string_view kLateReason = "the log was not written in time, so the command did not start; try again";

// 1. Whose call it is, and where it works.
static Result<Judgement> receive(Log& log, const Context& context, const Call& call, StorageAccess& access) {
  Judgement judgement;
  Session& session = judgement.session;
  TRY_SET(session, Sessions(log).open(call.caller));
  session.caller.peer = call.caller.peer;
  TRY(assume_open_searches(log, session));
  const bool was_pinned = !session.workspace.empty();
  TRY_SET(judgement.folders, locate(context, call, session, access));
  if (!was_pinned && !session.workspace.empty()) TRY(Sessions(log).save(session));
  TRY_SET(const SecretKey key, log.key(session.key));
  judgement.state = {session.id, call.id, identity_of(key, call, judgement.folders)};
  return judgement;
}

// 2. What it would do, and what the rules make of that.
Result<Assessment> assess(Log& log, const Context& context, const Call& call, const Session& session,
                          const Folders& folders) {
  Assessment assessment;
  rules::Applicable applicable = rules::applicable_to(*context.policy, call.tool);
  TRY_SET(const rules::Scanner scanner, Sessions(log).scanner(session));
  {
    const ActingAs caller(folders.user);
    const PathOverlay storage = folders.overlay();
    TRY_SET(assessment.facts, rules::gather(*context.policy, call.tool, applicable.rules, folders.places, scanner));
  }
  if (call.execution) {
    for (const rules::SecretUse& secret : scanner.secrets_in(call.execution->input))
      add_once(assessment.facts.secrets, secret);
  }
  TRY(label_reads(log, call, folders, assessment.facts));
  TRY_SET(assessment.recalled, Sessions(log).recall(session, *context.policy, applicable.targets, assessment.facts));
  TRY_SET(assessment.recalled.redefined, Definitions(log, call.caller).has_changed(call.tool.tool, call.definition));
  assessment.decision = rules::evaluate(*context.policy, call.tool, applicable, assessment.facts, assessment.recalled);
  assessment.targets = std::move(applicable.targets);
  scanner.mask(assessment.decision, call.tool.args);
  return assessment;
}

// A command that only a grant let pass was seen by nobody, so it covers no more than a grant could.
static bool is_covered_by_command(const Call& call, const rules::Decision& decision, int threshold) {
  if (call.covered_by == 0 || !decision.quorum.is_plain()) return false;
  return !call.granted_data ||
         (!decision.holds.empty() && !approvals::has_risen(*call.granted_data, decision.data.level, threshold));
}

// 3. If the rules hold it, what people have said. Nothing that a person says lifts a denial.
static Result<Consent> consult(Log& log, const Context& context, const Call& call, const Judgement& judgement) {
  const rules::Decision& decision = judgement.assessment.decision;
  if (context.stops->cover(call.caller.agent)) {
    return Consent{.reason = std::string(kStoppedReason), .fields = Json::object({{"stopped", true}})};
  }
  if (decision.verdict != Verdict::ask) return Consent{decision.verdict, decision.reason};
  if (is_covered_by_command(call, decision, context.policy->ask_at)) {
    return Consent{Verdict::allow,
                   fmt::format("approved with its command (record {}): {}", call.covered_by, decision.reason)};
  }
  const auto bind = [&](const SecretKey& key) {
    return binding_of(key, call, judgement.session, judgement.folders, judgement.assessment.facts);
  };
  TRY_SET(const SecretKey own_key, log.key(judgement.session.key));
  TRY_SET(const SecretKey shared_key, grant_key(log));
  rules::Grounds grounds{decision.holds};
  if (!grounds.holds.empty() && !call.tool.is_connection()) grounds.command = to_hex(bind(shared_key));
  return seek_consent(log, *context.policy, judgement.session, bind(own_key), decision, grounds);
}

// 4. The record, with all that is needed to make the decision again.
static Result<void> record(Log& log, const Context& context, const Call& call, Judgement& judgement) {
  TRY_SET(judgement.entry,
          record_decision(log, *context.policy, call, judgement.session, judgement.assessment, judgement.consent));
  judgement.answer = answer_of(judgement.entry);
  judgement.state.id = judgement.answer["call_id"].string();
  if (judgement.state.decision == 0 || judgement.consent.verdict == Verdict::allow)
    judgement.state.decision = judgement.entry.index();
  return {};
}

// 5. An allowed call changes its session at once, before the caller can act on it.
static Result<void> apply(Log& log, const Context& context, const Call& call, Judgement& judgement) {
  Sessions sessions(log);
  Session& session = judgement.session;
  TRY_SET(judgement.labels_rose,
          sessions.raise(session, judgement.assessment.decision.raises, judgement.entry.index()));
  if (judgement.labels_rose) TRY(void_after_rise(log, *context.policy, session));
  if (judgement.assessment.recalled.redefined ? !judgement.consent.approval.empty() : !call.definition.is_null()) {
    TRY(Definitions(log, call.caller).accept(call.tool.tool, call.definition));
  }
  TRY(sessions.count(session, *context.policy, judgement.assessment.decision.counted));
  judgement.state.stage = call.execution ? CallState::Stage::running : CallState::Stage::allowed;
  judgement.state.expires = log.now() + kReplayWindow;
  judgement.state.data = session.labels.data.level;
  judgement.state.untrusted = session.labels.untrusted.level;
  if (call.execution) {
    judgement.next = Next::run;
    session.last_command = judgement.entry.index();
    return sessions.save(session);
  }
  // In a sandbox, what is really read and written is watched instead.
  TRY(begin_search(log, judgement));
  judgement.stains = file_labels_from_facts(context, call, judgement);
  return FileLabelStore(log).record(session, judgement.stains);
}

static Result<Judgement> judge_and_record(Log& log, const Context& context, const Call& call, StorageAccess& access) {
  TRY_SET(Judgement judgement, receive(log, context, call, access));
  // A stop leaves what is known of a call id as it is, so that nothing runs twice after it is lifted.
  const bool is_stopped = context.stops->cover(call.caller.agent);
  TRY_SET(const bool is_repeat, is_stopped ? false : answer_repeat(log, *context.policy, call, judgement));
  if (is_repeat) return judgement;
  TRY_SET(judgement.assessment, assess(log, context, call, judgement.session, judgement.folders));
  TRY_SET(judgement.consent, consult(log, context, call, judgement));
  TRY(record(log, context, call, judgement));
  if (judgement.consent.verdict == Verdict::allow) TRY(apply(log, context, call, judgement));
  if (!call.tool.is_connection() && !is_stopped) TRY(Calls(log.database()).save(judgement.state));
  if (!call.tool.is_connection() && !call.execution) {
    // A check needs no more than its answer, and freeing these on the loop's thread would take this one's heap lock.
    judgement.entry = {};
    judgement.assessment = {};
    judgement.consent = {};
  }
  return judgement;
}

void Engine::judge(const std::shared_ptr<const Call>& call, const Reply<Judgement>& reply) {
  if (stopping_) return reply(unavailable("the daemon is shutting down"));
  Result<Context> own = context_for(call->caller);
  if (!own) return reply(Failure(own.error()));
  const auto access = std::make_shared<StorageAccess>();
  access->storage = storages_.if_unlocked(call->caller);
  journal_.commit<Judgement>(
      [this, taken = std::move(*own), call, access](Log& log) -> Result<Judgement> {
        TRY_SET(const Context context, in_force_.update(log, taken, call->caller));
        return judge_and_record(log, context, *call, *access);
      },
      [this, call, access, reply](Result<Judgement> judgement) {
        if (access->is_wanted) {
          return storages_.unlock(call->caller, [this, call, reply](const Result<Unlocked>& storage) {
            storage ? judge(call, reply) : reply(Failure(storage.error()));
          });
        }
        if (judgement && judgement->labels_rose) sandboxes_.reconsider(judgement->session.id);
        if (judgement && !judgement->stains.empty()) sandboxes_.relabel(judgement->stains);
        // Stop may have been pressed while the record was being written. A command's outcome
        // will say so.
        if (judgement && judgement->next == Next::answer && judgement->answer["verdict"] == Json("allow") &&
            context_.stops->cover(call->caller.agent)) {
          return reply(unavailable("{}", kStoppedReason));
        }
        reply(std::move(judgement));
      },
      [this](Result<Judgement> refused) {
        // Its record came too late. What that changed still holds, and its command never starts.
        if (refused->labels_rose) sandboxes_.reconsider(refused->session.id);
        if (!refused->stains.empty()) sandboxes_.relabel(refused->stains);
        if (refused->next != Next::run) return;
        conclude(std::move(*refused), sandbox::Outcome::of(sandbox::Outcome::Kind::failed, std::string(kLateReason)));
      });
}

// 6. Either the caller runs the tool itself,
void Engine::check(Call call, const Reply<Json>& reply) {
  judge(std::make_shared<const Call>(std::move(call)), [reply](Result<Judgement> judgement) {
    reply(judgement ? Result<Json>(std::move(judgement->answer)) : Failure(judgement.error()));
  });
}

// or we do,
void Engine::exec(Call call, Follower follower, const Reply<Json>& reply) {
  const auto shared = std::make_shared<const Call>(std::move(call));
  judge(shared, [this, shared, follower = std::move(follower), reply](Result<Judgement> judgement) {
    if (!judgement) return reply(Failure(judgement.error()));
    if (judgement->next == Next::answer) return reply(std::move(judgement->answer));
    if (judgement->next == Next::run) return run(*shared, std::move(*judgement), follower, reply);
    const auto [same, is_new] = running_.try_emplace({judgement->session.id, judgement->state.id});
    same->second.replies.push_back(reply);
    // If nothing here is running it, then its outcome could not be recorded when it ended.
    if (is_new) conclude(std::move(*judgement), std::nullopt);
  });
}

// in the session's sandbox. Each file that it opens and each connection that it wants comes back through oversight.cpp.
void Engine::run(const Call& call, Judgement judgement, Follower follower, const Reply<Json>& reply) {
  const CallKey key{judgement.session.id, judgement.state.id};
  const Result<Context> own = context_for(call.caller);
  const Context& context = own ? *own : context_;
  Running& running = running_[key];
  running.agent = call.caller.agent;
  running.follower = std::move(follower);
  running.replies.push_back(reply);
  running.keep_bytes = static_cast<size_t>(context.policy->limits.output_kb) << 10;
  running.decision = judgement.entry.index();
  if (!judgement.consent.grants.empty()) running.granted_data = judgement.assessment.decision.data.level;
  if (!judgement.consent.approval.empty() || running.granted_data)
    running.approved = named_endpoints(judgement.assessment.facts);

  if (!own || context_.stops->cover(call.caller.agent)) {
    const std::string why = own ? std::string(kStoppedReason) : own.error().message;
    return conclude(std::move(judgement), sandbox::Outcome::of(sandbox::Outcome::Kind::stopped, why));
  }
  Result<std::pair<Fd, Fd>> sockets = net::socket_pair();
  if (!sockets)
    return conclude(std::move(judgement),
                    sandbox::Outcome::of(sandbox::Outcome::Kind::failed, sockets.error().message));
  const sandbox::Run::Events events = {
      [&running](bool is_error, std::string_view bytes) { running.take_output(is_error, bytes); },
      [this, judgement](sandbox::Outcome outcome) { conclude(judgement, std::move(outcome)); }};
  running.run =
      std::make_shared<sandbox::Run>(loop_, command_of(context, call, judgement), events, std::move(*sockets));
  running.run->write_input(call.execution->input, nullptr);
  if (!call.execution->streamed) running.run->close_input();
  if (running.follower.started) running.follower.started(key.second, running.run);

  sandboxes_.run({judgement.session.id, call.caller.agent, boot_spec(context, judgement.folders.user),
                  workspace_spec(context, call.caller, judgement.folders), judgement.folders.places.workspace,
                  make_oversight(*this, judgement.session, judgement.folders),
                  share_of_sandboxes(*context.policy, !agents_.empty())},
                 running.run);
}

// 7. Its output may show that the call was more private than it looked.
struct Learned {
  Json answer;
  int64_t session = 0;
  bool labels_rose = false;
  sandbox::FileLabels stains;
};

static Result<Learned> learn(Log& log, const std::shared_ptr<const rules::Policy>& policy, Session session,
                             const Entry& decision, int64_t record, const std::optional<std::string>& output,
                             int data) {
  Learned learned{.session = session.id};
  TRY_SET(const Json stored, log.envelope(decision.index()));
  TRY_SET(const Millis began, clock_of(stored));
  TRY(FileLabelStore(log).identify_since(began));
  data = std::max(data, codec::read<rules::Labels>(decision.payload["decision"]["raises"]).data.level);
  // A sandbox has seen what was opened, and a report without output says nothing of it.
  const bool shows_finds = output && !decision.envelope["confined"].boolean();
  TRY_SET(const bool found, shows_finds ? end_search(log, policy, session, decision, *output) : false);
  TRY_SET(learned.labels_rose,
          Sessions(log).take_output(session, output ? std::string_view(*output) : "", data, record));
  learned.labels_rose = learned.labels_rose || found;
  if (learned.labels_rose) TRY(void_after_rise(log, *policy, session));
  learned.answer = session.labels_json().set("record", record);
  return learned;
}

void Engine::conclude(Judgement judgement, std::optional<sandbox::Outcome> outcome) {
  const CallKey key{judgement.session.id, judgement.state.id};
  Running& running = running_[key];
  running.approved.clear();
  const auto policy = policy_for(judgement.session.caller);
  journal_.commit_or_retry<Learned>(
      [judgement = std::move(judgement), outcome = std::move(outcome), output = std::move(running.output),
       unkept = running.unkept_secrets(), data = running.data, policy](Log& log) -> Result<Learned> {
        TRY_SET(const std::optional<CallState> call,
                Calls(log.database()).find(judgement.session.id, judgement.state.id));
        if (!call || call->stage != CallState::Stage::running || call->decision != judgement.state.decision)
          return invalid("the command's call is closed already, so this outcome of it is not recorded");
        TRY_SET(const Session session, Sessions(log).get(judgement.session.id));
        TRY_SET(const Entry entry,
                record_outcome(log, session, judgement.state, outcome ? &*outcome : nullptr, output));
        TRY_SET(Learned learned, learn(log, policy, session, judgement.entry, entry.index(),
                                       output.out.kept + "\n" + output.errors.kept + "\n" + unkept, data));
        learned.answer = answer_of(judgement.entry, entry);
        return learned;
      },
      [this, key](Result<Learned> learned) {
        if (learned && learned->labels_rose) sandboxes_.reconsider(key.first);
        const auto finished = running_.extract(key);
        for (const Reply<Json>& reply : finished.mapped().replies) {
          reply(learned ? Result<Json>(learned->answer) : Failure(learned.error()));
          if (learned) learned->answer.set("replayed", true);
        }
      });
}

static std::optional<std::string> text_of(const Json& output) {
  return output.is_null() ? std::nullopt : std::optional(rules::as_text(output));
}

// A call that was held or denied, and that its host ran all the same, brings its labels late. It vouches for nothing.
static Result<Learned> record_overruled(Log& log, const Context& context, Session session, const CallState& call,
                                        const Json& output, bool is_error) {
  Sessions sessions(log);
  TRY_SET(const Entry decision, Entry::read(log, call.decision));
  const Json fields =
      Json::object({{"call_id", call.id}, {"decision", call.decision}, {"is_error", is_error}, {"overruled", true}});
  TRY_SET(const int64_t index, sessions.record(session, "report", fields, Json().set("output", output)));
  Judgement past;
  past.assessment.facts = codec::read<rules::Facts>(decision.payload["facts"]);
  past.assessment.decision.raises = codec::read<rules::Labels>(decision.payload["decision"]["raises"]);
  past.folders.places = past.assessment.facts.places;
  TRY_SET(const bool rose, sessions.raise(session, past.assessment.decision.raises, call.decision));
  if (rose) TRY(void_after_rise(log, *context.policy, session));
  TRY_SET(Learned learned, learn(log, context.policy, session, decision, index, text_of(output), 0));
  learned.labels_rose = learned.labels_rose || rose;
  learned.stains = file_labels_from_facts(context, {session.caller}, past);
  TRY(FileLabelStore(log).record(session, learned.stains));
  return learned;
}

static Result<Learned> record_report(Log& log, const Context& context, const Caller& caller, const std::string& id,
                                     const Json& output, bool is_error, bool ran) {
  Sessions sessions(log);
  Calls calls(log.database());
  TRY_SET(const Session session, sessions.open(caller));
  TRY_SET(std::optional<CallState> call, calls.find(session.id, id));
  if (ran && call && call->stage == CallState::Stage::not_run) {
    return record_overruled(log, context, session, *call, output, is_error);
  }
  if (!call || (call->stage != CallState::Stage::allowed && call->stage != CallState::Stage::reported)) {
    return invalid("`check` has allowed no call \"{}\" in this session; report with the `call_id` that it returned",
                   id);
  }
  call->stage = CallState::Stage::reported;
  TRY(calls.save(*call));
  TRY_SET(const Entry decision, Entry::read(log, call->decision));
  const Json fields = Json::object({{"call_id", id}, {"decision", call->decision}, {"is_error", is_error}});
  TRY_SET(const int64_t index, sessions.record(session, "report", fields, Json().set("output", output)));
  TRY_SET(Learned learned, learn(log, context.policy, session, decision, index, text_of(output), 0));
  if (is_error) return learned;  // an error tends to quote what the agent asked for, so it vouches for nothing
  if (decision.payload["decision"]["vouches"].boolean()) TRY(sessions.add_words(session, index, false));
  TRY_SET(learned.stains, cleaned_by(log, decision, caller.connected_user()));
  TRY(FileLabelStore(log).record(session, learned.stains));
  return learned;
}

void Engine::report(Caller caller, std::string call_id, Json output, bool is_error, bool ran,
                    const Reply<Json>& reply) {
  Result<Context> own = context_for(caller);
  if (!own) return reply(Failure(own.error()));
  journal_.commit<Learned>(
      [caller = std::move(caller), id = std::move(call_id), output = std::move(output), context = std::move(*own),
       is_error, ran](Log& log) { return record_report(log, context, caller, id, output, is_error, ran); },
      [this, reply](Result<Learned> learned) {
        if (!learned) return reply(Failure(learned.error()));
        if (learned->labels_rose) sandboxes_.reconsider(learned->session);
        if (!learned->stains.empty()) sandboxes_.relabel(learned->stains);
        reply(std::move(learned->answer));
      });
}

std::vector<Running*> Engine::running_in(int64_t session) {
  std::vector<Running*> found;
  for (auto entry = running_.lower_bound({session, ""}); entry != running_.end() && entry->first.first == session;
       ++entry) {
    found.push_back(&entry->second);
  }
  return found;
}

}  // namespace interlock::engine
