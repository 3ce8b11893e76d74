// Starting, recovering, keeping time, changing policy and stopping.

#include <unistd.h>

#include "approvals/approvers.h"
#include "base/user.h"
#include "engine/engine.h"
#include "engine/launch.h"
#include "engine/stains.h"
#include "sandbox/runsc.h"

namespace interlock::engine {
namespace {

using audit::Log;

Result<void> migrate(Database& database) {
  for (const auto step : {Sessions::migrate, Calls::migrate, StainStore::migrate, approvals::Requests::migrate,
                          approvals::Approvers::migrate}) {
    TRY(step(database));
  }
  return {};
}

Result<void> enrol_owner(Log& log) {
  approvals::Approvers approvers(log.database());
  TRY_SET(const std::optional<approvals::Approver> known, approvers.of_user(::geteuid()));
  if (known) return {};
  const approvals::Approver owner{User::of(::geteuid()).name, ::geteuid(), approvals::every_role()};
  TRY(approvers.enrol(owner));
  TRY(log.append("enrol", Json::object({{"approver", owner.name}, {"user", owner.user}, {"roles", owner.roles}})));
  return {};
}

Result<int64_t> record_policy(Log& log, const rules::Policy& policy, Json fields) {
  fields.set("policy", policy.hash).set("mode", policy.watch ? "watch" : "enforce");
  return log.append("policy", std::move(fields), audit::kSystemKey, policy.source);
}

// A command that was running may have done all, some or none of its work.
Result<void> recover(Log& log) {
  TRY_SET(const std::vector<CallState> interrupted, Calls(log.database()).running());
  for (const CallState& call : interrupted) {
    TRY_SET(const Session session, Sessions(log).get(call.session));
    TRY(record_outcome(log, session, call, nullptr, {}));
  }
  return {};
}

Result<void> record_start(Log& log, const Engine::Options& options) {
  TRY(log.begin());
  TRY(migrate(log.database()));
  TRY_SET(const Json last, log.envelope(log.size() - 1));
  const bool was_cut_off = last["kind"] != Json("stop") && last["kind"] != Json("origin");
  TRY(log.append("start", Json::object({{"version", options.version},
                                        {"policy", options.setting.policy->hash},
                                        {"heartbeat_seconds", options.heartbeat / kSecond},
                                        {"after_crash", was_cut_off}})));
  TRY(record_policy(log, *options.setting.policy, Json::object()));
  TRY(enrol_owner(log));
  TRY(recover(log));
  log.keep_checkpoint();
  return log.commit();
}

Result<Strings> expire_requests(Log& log) {
  TRY_SET(std::vector<approvals::Request> overdue, approvals::Requests(log.database()).overdue(log.now()));
  Strings ids;
  for (approvals::Request& request : overdue) {
    TRY(close_request(log, request, approvals::State::expired));
    ids.push_back(request.id);
  }
  return ids;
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

Engine::Engine(net::Loop& loop, Options options, std::unique_ptr<Log> log)
    : loop_(loop),
      setting_(std::move(options.setting)),
      heartbeat_(options.heartbeat),
      ticker_(loop),
      waiters_(loop),
      sandboxes_(loop, sandbox::runsc_runner()),
      journal_(loop, std::move(log)) {
  sandboxes_.configure(boot_spec(setting_, ::geteuid()));
  ticker_.set(kSecond, [this] { tick(); });
}

Result<std::unique_ptr<Engine>> Engine::start(net::Loop& loop, Options options) {
  TRY_SET(std::unique_ptr<Log> log, Log::open(options.setting.home));
  sandbox::sweep_after_crash(options.setting.home);
  TRY(record_start(*log, options));
  return std::unique_ptr<Engine>(new Engine(loop, std::move(options), std::move(log)));
}

void Engine::tick() {
  journal_.commit<Strings>(expire_requests, [this](const Result<Strings>& expired) {
    for (const std::string& id : expired.value_or(Strings())) waiters_.wake(id);
    if (!stopping_) ticker_.set(kSecond, [this] { tick(); });
  });
  since_heartbeat_ += kSecond;
  if (since_heartbeat_ < heartbeat_) return;
  since_heartbeat_ = 0;
  journal_.commit<void>(sign_of_life("heartbeat"), [](const Result<void>& done) {
    if (!done) fmt::print(stderr, "interlock: {}\n", done.error().message);
  });
}

void Engine::adopt(std::shared_ptr<const rules::Policy> policy, const std::string& by, const Reply<Json>& reply) {
  const Json fields = Json::object({{"by", by}, {"previous", setting_.policy->hash}});
  journal_.commit<int64_t>(
      [policy, fields](Log& log) { return record_policy(log, *policy, fields); },
      [this, policy, reply](const Result<int64_t>& record) {
        if (!record) return reply(Failure(record.error()));
        setting_.policy = policy;
        sandboxes_.configure(boot_spec(setting_, ::geteuid()));
        reply(Json::object({{"record", *record}, {"policy", policy->hash}, {"rules", policy->rules.size()}}));
      });
}

void Engine::stop(const Reply<void>& done) {
  stopping_ = true;
  ticker_.cancel();
  waiters_.time_all_out();
  // Calls that are already with the journal come back first, so that no command starts after the sandboxes have ended.
  journal_.commit<void>([](Log&) { return Result<void>(); },
                        [this, done](const Result<void>&) {
                          sandboxes_.end_all("the daemon was shut down",
                                             [this, done] { journal_.commit<void>(sign_of_life("stop"), done); });
                        });
}

}  // namespace interlock::engine
