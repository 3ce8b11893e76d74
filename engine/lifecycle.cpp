// Starting, recovering, keeping time, changing policy and stopping.

#include <unistd.h>

#include "approvals/people/approvers.h"
#include "base/os/diagnostics.h"
#include "engine/commands/launch.h"
#include "engine/consent/halts.h"
#include "engine/consent/people.h"
#include "engine/consent/voiding.h"
#include "engine/engine.h"
#include "engine/recovery.h"
#include "engine/services/notifier.h"
#include "engine/sessions/file_labels.h"
#include "engine/tables.h"
#include "sandbox/runners/runsc.h"

namespace interlock::engine {
namespace {

using audit::Log;

Result<int64_t> record_policy(Log& log, PolicyInForce& in_force, const std::shared_ptr<const rules::Policy>& policy,
                              Json fields) {
  TRY(in_force.set(log, policy));
  TRY(subscribe_endpoints(log, *policy));
  fields.set("policy", policy->hash).set("mode", policy->watch ? "watch" : "enforce");
  if (!policy->region.empty()) fields.set("region", policy->region);
  TRY_SET(const int64_t record, log.append("policy", std::move(fields), audit::kSystemKey, policy->source));
  TRY(void_after_new_policy(log, policy));
  return record;
}

Result<void> record_start(Log& log, const Engine::Options& options, Stops& stops) {
  TRY(log.begin());
  TRY(migrate_tables(log.database()));
  TRY_SET(const std::optional<Millis> crash, time_of_crash(log));
  TRY_SET(const Millis last_clock, last_recorded_clock(log));
  TRY(log.append("start", Json::object({{"version", options.version},
                                        {"policy", options.context.policy->hash},
                                        {"heartbeat_seconds", options.heartbeat / kSecond},
                                        {"after_crash", crash.has_value()}})));
  PolicyInForce first;
  TRY(record_policy(log, first, options.context.policy, Json::object()));
  TRY(enrol_owner(log, options.context.home));
  TRY(Halts(log).catch_up(stops));
  TRY(Halts(log).recall(stops));
  if (has_gone_back(last_clock, log.now())) TRY(void_after_clock_step(log));
  TRY(FileLabelStore(log).identify_unidentified());
  TRY(recover(log, options.context, crash));
  TRY(announce(log, log.take_appended()));
  log.keep_checkpoint();
  return log.commit();
}

// One of the records by which a quiet daemon is told from an absent one.
std::function<Result<void>(Log&)> sign_of_life(std::string_view kind) {
  return [kind](Log& log) -> Result<void> {
    TRY(log.append(kind, Json::object()));
    log.keep_checkpoint();
    return {};
  };
}

}  // namespace

Engine::Engine(net::Loop& loop, Options options, std::unique_ptr<Log> log, Roster roster)
    : loop_(loop),
      context_(std::move(options.context)),
      heartbeat_(options.heartbeat),
      origin_(log->verifier().name),
      roster_(std::move(roster)),
      own_listener_(events_.subscribe([this](const Json& envelope) { take_event(envelope); })),
      ticker_(loop),
      waiters_(loop),
      sandboxes_(loop, sandbox::runsc_runner()),
      journal_(loop, std::move(log), events_),
      eraser_(loop, journal_, context_),
      storages_(loop, journal_, sandboxes_, context_) {
  sandboxes_.configure(boot_spec(context_, ::geteuid()));
  ticker_.set(kSecond, [this] { tick(); });
}

Result<std::unique_ptr<Engine>> Engine::start(net::Loop& loop, Options options) {
  TRY_SET(std::unique_ptr<Log> log, Log::open(options.context.home));
  sandbox::sweep_after_crash(options.context.home);
  Stops stops = Stops::load(options.context.home);
  TRY(record_start(*log, options, stops));
  options.context.stops = std::make_shared<const Stops>(std::move(stops));
  TRY_SET(Roster roster, approvals::Approvers(log->database()).load());
  TRY_SET(const std::vector<Agent> agents, Agents(*log).all());
  std::unique_ptr<Engine> engine(new Engine(loop, std::move(options), std::move(log), std::move(roster)));
  engine->agents_.fill(agents);
  return engine;
}

void Engine::take_event(const Json& envelope) {
  roster_.apply(envelope);
  const std::string& kind = envelope["kind"].string();
  if (kind == "approval" && envelope["state"] != Json("pending")) waiters_.wake(envelope["approval"].string());
  // A connection must not outlive the grant that let it through.
  if (kind == "grant" && envelope["state"] != Json("given")) sandboxes_.reconsider_agent(envelope["agent"].string());
}

void Engine::tick() {
  waiters_.time_out_gone();
  // While a resume is on its way, the stop that it lifts must not be recorded again behind it.
  const auto keep_up = [stops = resuming_ ? nullptr : context_.stops](Log& log) -> Result<int64_t> {
    if (stops) TRY(Halts(log).catch_up(*stops));
    TRY(expire_overdue(log));
    TRY(FileLabelStore(log).identify_latest());
    return approvals::Requests(log.database()).count_pending();
  };
  journal_.commit<int64_t>(keep_up, [this](const Result<int64_t>& pending) {
    pending_ = pending.value_or(pending_);
    if (!stopping_) ticker_.set(kSecond, [this] { tick(); });
  });
  since_heartbeat_ += kSecond;
  if (since_heartbeat_ < heartbeat_) return;
  since_heartbeat_ = 0;
  journal_.commit<void>(sign_of_life("heartbeat"), [](const Result<void>& done) {
    if (!done) diagnose(Severity::error, "heartbeat", done.error().message);
  });
}

void Engine::adopt(std::shared_ptr<const rules::Policy> policy, const std::string& by, const Reply<Json>& reply) {
  const Json fields = Json::object({{"by", by}, {"previous", context_.policy->hash}});
  journal_.commit_or_not<int64_t>(
      [this, policy, fields](Log& log) { return record_policy(log, in_force_, policy, fields); },
      [this, policy, reply](const Result<int64_t>& record) {
        if (!record) return reply(Failure(record.error()));
        context_.policy = policy;
        sandboxes_.configure(boot_spec(context_, ::geteuid()));
        reply(Json::object({{"record", *record}, {"policy", policy->hash}, {"rules", policy->rules.size()}}));
      });
}

void Engine::stop(const Reply<void>& done) {
  stopping_ = true;
  ticker_.cancel();
  eraser_.stop();
  waiters_.time_out([](const std::string&) { return true; });
  // Calls that are already with the journal come back first, so that no command starts after the sandboxes have ended.
  journal_.commit<void>([](Log& log) { return FileLabelStore(log).identify_latest(); },
                        [this, done](const Result<void>&) {
                          sandboxes_.end_all("the daemon was shut down", [this, done] {
                            storages_.close([this, done] { journal_.commit<void>(sign_of_life("stop"), done); });
                          });
                        });
}

}  // namespace interlock::engine
