#include "engine/agents/agent_keeper.h"

#include "engine/agents/deletion.h"

namespace interlock::engine {
namespace {

using audit::Log;

constexpr Millis kKeeperRetry = 2 * kSecond;

}  // namespace

AgentKeeper::AgentKeeper(net::Loop& loop, Engine& engine)
    : engine_(engine), retry_(loop), behind_(engine.agents().being_deleted()) {
  retry_.set(0, [this] { try_again(); });
}

void AgentKeeper::try_again() {
  if (engine_.is_stopping()) return;
  for (const std::string& name : std::exchange(behind_, {})) {
    const auto go_on = [this, name](const Result<void>& erased) {
      erased ? catch_up(name, [](const Result<Json>&) {}) : fall_behind(name);
    };
    // A reader can be in the way for hours, and the steps before would write to a WAL that cannot be emptied.
    awaiting_erasure_.contains(name) ? engine_.eraser().finish(go_on) : go_on({});
  }
}

void AgentKeeper::fall_behind(const std::string& name) {
  if (behind_.empty()) retry_.set(kKeeperRetry, [this] { try_again(); });
  behind_.insert(name);
}

void AgentKeeper::catch_up(const std::string& name, Reply<Json> done) {
  if (engine_.is_stopping()) return done(unavailable("the daemon is shutting down"));
  engine_.journal().commit<Agent>([name](Log& log) { return Agents(log).named(name); },
                                  [this, name, done = std::move(done)](const Result<Agent>& agent) {
                                    if (!agent && agent.error().kind == Error::Kind::unavailable) fall_behind(name);
                                    if (!agent) return done(Failure(agent.error()));
                                    engine_.agents().put(*agent);
                                    agent->state == Agent::State::active ? done(Json()) : start_deletion(*agent, done);
                                  });
}

template <typename T>
void AgentKeeper::step(const Agent& agent, std::function<Result<T>(Log&)> work, std::function<void(Result<T>)> next) {
  if (engine_.is_stopping()) return end_deletion(agent, unavailable("the daemon is shutting down"));
  engine_.journal().commit<T>(std::move(work), [this, agent, next = std::move(next)](Result<T> result) {
    result ? next(std::move(result)) : end_deletion(agent, Failure(result.error()));
  });
}

// The directory has let it go, so whatever it still has with the journal comes back ahead of these steps, and starts
// nothing.
void AgentKeeper::start_deletion(const Agent& agent, Reply<Json> done) {
  std::vector<Reply<Json>>& waiting = deleting_[agent.user];
  waiting.push_back(std::move(done));
  if (waiting.size() > 1) return;
  awaiting_erasure_.erase(agent.name);
  engine_.sandboxes().end_agent(agent.name, "the agent was deleted", [this, agent] {
    step<void>(
        agent, [agent](Log& log) { return void_consent_for(log, agent); },
        [this, agent](const Result<void>&) { clear(agent); });
  });
}

void AgentKeeper::clear(const Agent& agent) {
  step<bool>(
      agent, [agent](Log& log) { return clear_sessions(log, agent); },
      [this, agent](const Result<bool>& more) { *more ? clear(agent) : destroy(agent); });
}

void AgentKeeper::destroy(const Agent& agent) {
  engine_.sandboxes().forget_agent(agent.name, agent.user);
  step<void>(
      agent, [agent, home = engine_.context().home](Log& log) { return destroy_belongings(log, agent, home); },
      [this, agent](const Result<void>&) {
        engine_.storages().destroy(agent.caller(), "", [this, agent](const Result<Json>& destroyed) {
          destroyed ? erase(agent) : end_deletion(agent, destroyed);
        });
      });
}

void AgentKeeper::erase(const Agent& agent) {
  engine_.eraser().finish([this, agent](const Result<void>& erased) {
    if (erased) return conclude(agent);
    awaiting_erasure_.insert(agent.name);
    end_deletion(agent, Failure(erased.error()));
  });
}

// A stop goes by name, and would otherwise pass to the next agent of that name.
void AgentKeeper::conclude(const Agent& agent) {
  const auto finish = [this, agent](const Result<Json>& lifted) {
    if (!lifted) return end_deletion(agent, lifted);
    step<Json>(
        agent, [agent](Log& log) { return finish_deletion(log, agent); },
        [this, agent](const Result<Json>& record) { end_deletion(agent, record); });
  };
  step<std::string>(
      agent, [agent](Log& log) { return deleted_by(log, agent); },
      [this, agent, finish](const Result<std::string>& by) {
        const bool is_stopped = engine_.context().stops->agents.contains(agent.name);
        if (!is_stopped || engine_.is_stopping()) return finish(Json());
        engine_.lift_stops({agent.name}, *by, finish);
      });
}

void AgentKeeper::end_deletion(const Agent& agent, const Result<Json>& result) {
  if (!result) fall_behind(agent.name);
  const auto waiting = deleting_.extract(agent.user);
  for (const Reply<Json>& done : waiting.mapped()) done(result);
}

}  // namespace interlock::engine
