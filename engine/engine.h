// The engine joins the rules, the log, approvals and sandboxes. engine.cpp is the path of a call; lifecycle.cpp starts
// and stops it. Its methods are for the loop's thread, and it must outlive the loop's running.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/reply.h"
#include "engine/agents/agent_directory.h"
#include "engine/agents/storage.h"
#include "engine/call/call.h"
#include "engine/call/judgement.h"
#include "engine/call/policy_in_force.h"
#include "engine/commands/running.h"
#include "engine/consent/waiters.h"
#include "engine/journal/events.h"
#include "engine/journal/journal.h"
#include "engine/retention/eraser.h"
#include "model/people/roster.h"
#include "sandbox/pool/pool.h"

namespace interlock::engine {

class Engine {
 public:
  struct Options {
    Context context;
    std::string version;
    Millis heartbeat = 5 * kMinute;
  };

  // Opens the log, records what a crash left open, and records the start.
  static Result<std::unique_ptr<Engine>> start(net::Loop& loop, Options options);
  // Ends every sandbox and wait, then records the stop. Later calls are refused.
  void stop(const Reply<void>& done);
  // Records the policy, and puts it in force once that is durable.
  void adopt(std::shared_ptr<const rules::Policy> policy, const std::string& by, const Reply<Json>& reply);
  // Ends the commands and connections of one agent, or of Stops::kAll, and denies its calls until it is resumed.
  void halt(const std::string& agent, Stop stop, const Reply<Json>& reply);
  void resume(const std::string& agent, const std::string& by, const Reply<Json>& reply);
  void lift_stops(const Strings& lifted, const std::string& by, const Reply<Json>& reply);

  // What an agent can ask. docs/socket.md describes each.
  void check(Call call, const Reply<Json>& reply);
  void exec(Call call, Follower follower, const Reply<Json>& reply);
  void report(Caller caller, std::string call_id, Json output, bool is_error, bool ran, const Reply<Json>& reply);
  void prompt(Caller caller, std::string text, const Reply<Json>& reply);
  void wait(const Caller& caller, const std::string& approval, Millis timeout, Waiters::IsGone is_gone,
            const Reply<Json>& reply);
  void withdraw(const Caller& caller, const std::string& approval, const Reply<Json>& reply);
  void define(Caller caller, Json tools, const Reply<Json>& reply);
  void inherit(Caller caller, std::string from, const Reply<Json>& reply);
  void end(const Caller& caller, const Reply<Json>& reply);

  // For the operator's desk and the sandboxes' overseers.
  void judge(const std::shared_ptr<const Call>& call, const Reply<Judgement>& reply);
  const Context& context() const { return context_; }
  // With a named agent's own policy and folders. It fails for one that is deleted.
  Result<Context> context_for(const Caller& caller) { return agents_.context_for(context_, caller); }
  // For what has happened already, and so cannot be refused.
  std::shared_ptr<const rules::Policy> policy_for(const Caller& caller) {
    return context_for(caller).value_or(context_).policy;
  }
  AgentDirectory& agents() { return agents_; }
  bool is_stopping() const { return stopping_; }
  // How many requests wait for a person, as of a second ago.
  int64_t pending() const { return pending_; }
  const std::string& origin() const { return origin_; }
  // A copy of the log's, so that an operator is known even while that cannot be written.
  const Roster& roster() const { return roster_; }
  Events& events() { return events_; }
  Journal& journal() { return journal_; }
  Eraser& eraser() { return eraser_; }
  Waiters& waiters() { return waiters_; }
  sandbox::Pool& sandboxes() { return sandboxes_; }
  Storages& storages() { return storages_; }
  std::vector<Running*> running_in(int64_t session);

 private:
  using CallKey = std::pair<int64_t, std::string>;

  Engine(net::Loop& loop, Options options, std::unique_ptr<audit::Log> log, Roster roster);
  void run(const Call& call, Judgement judgement, Follower follower, const Reply<Json>& reply);
  void conclude(Judgement judgement, std::optional<sandbox::Outcome> outcome);
  void take_event(const Json& envelope);
  void tick();

  net::Loop& loop_;
  Context context_;
  Millis heartbeat_;
  Millis since_heartbeat_ = 0;
  int64_t pending_ = 0;
  bool stopping_ = false;
  int64_t halts_ = 0;  // how often stop has been pressed
  bool resuming_ = false;
  std::string origin_;
  Roster roster_;
  AgentDirectory agents_;
  Events events_;
  std::shared_ptr<Events::Listener> own_listener_;
  net::Timer ticker_;
  Waiters waiters_;
  std::map<CallKey, Running> running_;
  sandbox::Pool sandboxes_;
  PolicyInForce in_force_;
  Journal journal_;  // after what its work uses, so that its thread ends first
  Eraser eraser_;
  Storages storages_;
};

}  // namespace interlock::engine
