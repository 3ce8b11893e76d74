#include "engine/commands/oversight.h"

#include <array>
#include <chrono>

#include "base/text/path.h"
#include "engine/agents/secret_store.h"
#include "engine/commands/routing.h"
#include "engine/consent/voiding.h"
#include "engine/engine.h"
#include "engine/recovery.h"
#include "engine/sessions/file_labels.h"

namespace interlock::engine {
namespace {

using audit::Log;
using sandbox::ConnectionDecision;
using sandbox::Labels;
using sandbox::ProxyRequest;
using Clock = std::chrono::steady_clock;

constexpr size_t kMaxListedHolds = 50;

Call call_for(const Caller& caller, const ProxyRequest& wanted) {
  Json args = Json::object({{"to", wanted.to.text()}, {"method", wanted.method}});
  if (wanted.url) args.set("url", wanted.url->text()).set("has_body", wanted.has_body);
  if (const std::optional<sandbox::Inspected>& seen = wanted.inspected) {
    args.set("secrets", seen->secrets).set("read_only", seen->read_only);
    if (!seen->content_type.empty()) args.set("content_type", to_utf8(seen->content_type));
  }
  return {caller, "", {caller.agent, std::string(kConnectionTool), std::move(args), true}};
}

std::string refusal_text(const Consent& consent) {
  if (consent.verdict != Verdict::ask) return "this connection is denied: " + consent.reason;
  return fmt::format("this connection is held for a person, as request {}: {}. Try again once it is approved",
                     consent.approval, consent.reason);
}

Json hold_of(const ProxyRequest& wanted, Verdict verdict, const std::string& reason) {
  return Json::object({{"destination", wanted.to.text()}, {"verdict", name_of(verdict)}, {"reason", reason}});
}

class Oversight final : public sandbox::Supervisor, public std::enable_shared_from_this<Oversight> {
 public:
  Oversight(Engine& engine, const Session& session, const Folders& folders)
      : engine_(engine),
        id_(session.id),
        caller_(session.caller),
        root_(folders.on_host),
        workspace_(folders.places.workspace) {}

  void judge(const ProxyRequest& wanted, std::function<bool()> cancelled, Reply<ConnectionDecision> reply) override {
    const auto hold = std::chrono::seconds(engine_.context().policy->network.hold_seconds);
    try_connection({wanted, std::move(cancelled), std::move(reply), Clock::now() + hold});
  }

  void connection_ended(const ProxyRequest& wanted, const ConnectionDecision& ruling,
                        const sandbox::Traffic& traffic) override {
    constexpr std::array kEnds = {"closed", "refused", "unreachable", "cut"};
    Json payload = Json::object({{"to", wanted.to.text()}});
    if (!traffic.problem.empty()) payload.set("problem", traffic.problem);
    Json fields = Json::object({{"decision", ruling.record},
                                {"verdict", name_of(ruling.verdict)},
                                {"end", kEnds[static_cast<size_t>(traffic.end)]},
                                {"bytes_sent", traffic.sent},
                                {"bytes_received", traffic.received}});
    if (wanted.inspected && traffic.sent > 0) fields.set("secrets", wanted.inspected->secrets);
    record("connection", fields, payload);
    // A client shows little of why a tunnel failed, so the command's result has to.
    if (ruling.allowed() && traffic.end == sandbox::Traffic::End::refused) {
      list_hold(hold_of(wanted, Verdict::deny, printable(traffic.problem)));
    }
  }

  // An event comes before the reply to the work that made it, and the journal answers in order. So a sandbox has the
  // new secrets before the operator, whose command still has a key to destroy, hears that they have changed.
  std::shared_ptr<void> follow_secrets(Reply<sandbox::AgentSecrets> take) override {
    struct Following {
      Reply<sandbox::AgentSecrets> take;
      std::shared_ptr<Events::Listener> listener;
    };
    const auto following = std::make_shared<Following>(Following{std::move(take)});
    const auto load = [&engine = engine_, agent = caller_.agent_key(), weak = std::weak_ptr(following)] {
      engine.journal().commit<sandbox::AgentSecrets>([agent](Log& log) { return SecretStore(log).load(agent); },
                                                     [weak](Result<sandbox::AgentSecrets> secrets) {
                                                       if (const auto live = weak.lock())
                                                         live->take(std::move(secrets));
                                                     });
    };
    following->listener = engine_.events().subscribe([load, caller = caller_](const Json& envelope) {
      if (envelope["kind"] == Json("secret") && envelope["agent"] == Json(caller.agent) &&
          envelope["user"] == Json(caller.user)) {
        load();
      }
    });
    load();
    return following;
  }

  void opened(const std::string& path, Labels marks, Reply<void> done) override {
    for (Running* running : engine_.running_in(id_)) running->data = std::max(running->data, marks.data);
    engine_.journal().commit_or_retry<bool>(
        [id = id_, path = to_utf8(path), workspace = workspace_, marks,
         policy = engine_.policy_for(caller_)](Log& log) -> Result<bool> {
          Sessions sessions(log);
          TRY_SET(Session session, sessions.get(id));
          const bool rises = marks.exceeds({session.labels.data.level, session.labels.untrusted.level});
          if (!rises && marks.data == 0) return false;
          const Json fields =
              Json::object({{"data", marks.data}, {"untrusted", marks.untrusted}, {"assumed", path.empty()}});
          TRY_SET(const int64_t record,
                  sessions.record(session, "read", fields, Json::object({{"path", path}, {"workspace", workspace}})));
          if (!rises) return false;
          const std::string cause =
              path.empty() ? "using files that could not all be watched" : "reading " + printable(path);
          TRY(sessions.raise(session, {{marks.data, cause}, {marks.untrusted, cause}}, record));
          TRY(void_after_rise(log, *policy, session));
          return true;
        },
        [&engine = engine_, id = id_, done](const Result<bool>& rose) {
          if (!rose) return done(Failure(rose.error()));
          if (*rose) engine.sandboxes().reconsider(id);
          done({});
        });
  }

  std::shared_ptr<Supervisor> for_folder(const std::string& folder) override {
    const auto other = std::make_shared<Oversight>(*this);
    other->root_ = folder;
    return other;
  }

  void load_file_labels(Reply<sandbox::FileLabels> reply) override {
    engine_.journal().commit<sandbox::FileLabels>(
        [root = root_](Log& log) -> Result<sandbox::FileLabels> {
          TRY_SET(const sandbox::FileLabels inside, FileLabelStore(log).within(root));
          TRY_SET(const Labels above, FileLabelStore(log).of(root));
          sandbox::FileLabels stains;
          if (above.any()) stains[""] = above;
          for (const auto& [path, marks] : inside) {
            if (path != root) stains[path.substr(root.size() + 1)] = marks;
          }
          return stains;
        },
        std::move(reply));
  }

  void store_file_labels(sandbox::FileLabels changes) override {
    sandbox::FileLabels on_host;
    for (const auto& [path, marks] : changes) on_host[join_path(root_, path)] = marks;
    engine_.journal().commit_or_retry<void>(
        [id = id_, on_host](Log& log) -> Result<void> {
          TRY_SET(const Session session, Sessions(log).get(id));
          return FileLabelStore(log).record(session, on_host);
        },
        [&engine = engine_, id = id_, root = root_, on_host](const Result<void>& stored) {
          // Commands must not go on writing files whose labels a crash would lose.
          if (!stored) engine.sandboxes().end(id, stored.error().message, [] {});
          engine.sandboxes().relabel(on_host, root);
        });
  }

  void planted(const std::vector<sandbox::Planted>& found) override {
    const auto disarmed = std::ranges::count(found, true, &sandbox::Planted::disarmed);
    record("planted", Json::object({{"files", found.size()}, {"disarmed", disarmed}}),
           Json().set("files", to_json(found)));
  }

  void has_background_jobs(bool any) override {
    commit_or_retry([id = id_, any](Log& log) { return note_background_jobs(log, id, any); });
  }

 private:
  struct Attempt {
    ProxyRequest wanted;
    std::function<bool()> cancelled;
    Reply<ConnectionDecision> reply;
    Clock::time_point until;
  };

  void try_connection(const Attempt& attempt) {
    Call call = call_for(caller_, attempt.wanted);
    for (const Running* running : engine_.running_in(id_)) {
      if (!includes(running->approved, attempt.wanted.to)) continue;
      call.covered_by = running->decision;
      call.granted_data = running->granted_data;
    }
    engine_.judge(std::make_shared<const Call>(std::move(call)),
                  [self = shared_from_this(), attempt](const Result<Judgement>& judgement) {
                    judgement ? self->judged(attempt, *judgement) : attempt.reply(Failure(judgement.error()));
                  });
  }

  void judged(const Attempt& attempt, const Judgement& judgement) {
    const Consent& consent = judgement.consent;
    ConnectionDecision ruling{.verdict = consent.verdict, .record = judgement.entry.index()};
    if (ruling.allowed()) {
      const rules::Labels& raises = judgement.assessment.decision.raises;
      ruling.plain_get = !judgement.assessment.recalled.vouched.empty();
      ruling.labels = {raises.data.level, raises.untrusted.level};
      // What the proxy has inspected leaves in a tunnel again.
      const ProxyRequest leaving = attempt.wanted.inspected ? ProxyRequest{attempt.wanted.to} : attempt.wanted;
      const Result<void> routed = route(engine_.context().policy->network, leaving, ruling);
      return attempt.reply(routed ? Result<ConnectionDecision>(ruling) : Failure(routed.error()));
    }
    ruling.refusal = refusal_text(consent);
    Json hold = hold_of(attempt.wanted, consent.verdict, consent.reason);
    if (!consent.approval.empty()) hold.set("approval", consent.approval);
    list_hold(hold);
    const Millis left = std::chrono::duration_cast<std::chrono::milliseconds>(attempt.until - Clock::now()).count();
    if (consent.verdict != Verdict::ask || left <= 0 || engine_.is_stopping()) return attempt.reply(ruling);
    engine_.waiters().add(consent.approval, caller_.agent, left,
                          [self = shared_from_this(), attempt, ruling, hold](bool timed_out) {
                            // A client that has given up must not use up the approval that its retry will need.
                            if (timed_out || attempt.cancelled()) return attempt.reply(ruling);
                            for (Running* running : self->engine_.running_in(self->id_))
                              std::erase(running->output.held, hold);
                            self->try_connection(attempt);
                          });
  }

  // Which command made the connection is not known, so it is listed for all that are running.
  void list_hold(const Json& hold) {
    for (Running* running : engine_.running_in(id_)) {
      if (running->output.held.size() >= kMaxListedHolds || includes(running->output.held, hold)) continue;
      running->output.held.push_back(hold);
      if (running->follower.held) running->follower.held(hold);
    }
  }

  void record(std::string_view kind, const Json& fields, const Json& payload) {
    commit_or_retry([id = id_, kind, fields, payload](Log& log) -> Result<void> {
      TRY_SET(const Session session, Sessions(log).get(id));
      TRY(Sessions(log).record(session, kind, fields, payload));
      return {};
    });
  }

  // What has happened already cannot be refused if its record fails, but the sandbox can be kept from adding to it.
  void commit_or_retry(RetryQueue::Work work) {
    engine_.journal().commit_or_retry<void>(std::move(work), [&engine = engine_, id = id_](const Result<void>& done) {
      if (!done) engine.sandboxes().end(id, done.error().message, [] {});
    });
  }

  Engine& engine_;
  int64_t id_;
  Caller caller_;
  std::string root_;
  std::string workspace_;  // as commands see it
};

}  // namespace

std::shared_ptr<sandbox::Supervisor> make_oversight(Engine& engine, const Session& session, const Folders& folders) {
  return std::make_shared<Oversight>(engine, session, folders);
}

}  // namespace interlock::engine
