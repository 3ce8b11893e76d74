// The stop button. It takes effect in memory first, and waits for nothing that could fail.

#include "engine/consent/halts.h"
#include "engine/engine.h"
#include "net/loop/detached.h"

namespace interlock::engine {
namespace {

// An operator should not be kept waiting for a log that hangs.
constexpr Millis kHaltPatience = 700;

struct Halting {
  net::Timer patience;
  Reply<Json> reply;
  Json answer;
  int awaited = 3;  // the sandboxes, the mark and the log

  void finish() {
    patience.cancel();
    if (reply) std::exchange(reply, nullptr)(answer);
  }
  void one_done() {
    if (--awaited == 0) finish();
  }
};

}  // namespace

void Engine::halt(const std::string& agent, Stop stop, const Reply<Json>& reply) {
  const auto stops = std::make_shared<Stops>(*context_.stops);
  stops->agents.emplace(agent, std::move(stop));
  context_.stops = stops;
  ++halts_;

  const auto is_ended = [&](const auto& entry) { return agent == Stops::kAll || entry.second.agent == agent; };
  const std::shared_ptr<Halting> halting(new Halting{net::Timer(loop_), reply});
  halting->answer = Json::object(
      {{"stopped", stops->json()}, {"ended", std::ranges::count_if(running_, is_ended)}, {"recorded", false}});
  sandboxes_.end_agent(agent, "an operator stopped the agent", [halting] { halting->one_done(); });
  waiters_.time_out([&](const std::string& waiter) { return stops->cover(waiter); });
  net::run_detached(
      loop_, [home = context_.home, agent] { return Stops::mark(home, agent); },
      [halting](const Result<void>& marked) {
        if (!marked) halting->answer.set("problem", marked.error().message);
        halting->one_done();
      });
  halting->patience.set(kHaltPatience, [halting] { halting->finish(); });
  journal_.commit<void>([stops](audit::Log& log) { return Halts(log).catch_up(*stops); },
                        [halting](const Result<void>& recorded) {
                          halting->answer.set("recorded", recorded.has_value());
                          halting->one_done();
                        });
}

void Engine::resume(const std::string& agent, const std::string& by, const Reply<Json>& reply) {
  const Stops& stops = *context_.stops;
  const bool are_all_stopped = stops.cover(std::string(Stops::kAll));
  if (agent != Stops::kAll && are_all_stopped) {
    return reply(invalid("every agent is stopped; lift that first with `interlock resume`"));
  }
  // An agent that was stopped by name had a reason of its own, which outlasts the one for stopping them all.
  Strings lifted;
  for (const auto& entry : stops.agents) {
    if (entry.first == agent || (agent == Stops::kAll && !are_all_stopped)) lifted.push_back(entry.first);
  }
  lift_stops(lifted, by, reply);
}

void Engine::lift_stops(const Strings& lifted, const std::string& by, const Reply<Json>& reply) {
  if (resuming_) return reply(unavailable("another resume is being recorded; try again"));
  resuming_ = true;
  journal_.commit<void>(
      [before = context_.stops, lifted, by](audit::Log& log) -> Result<void> {
        TRY(Halts(log).catch_up(*before));
        for (const std::string& one : lifted) TRY(Halts(log).lift(one, by));
        return {};
      },
      [this, lifted, reply, halts = halts_](const Result<void>& recorded) {
        resuming_ = false;
        if (!recorded) return reply(Failure(recorded.error()));
        if (halts != halts_) return reply(unavailable("someone pressed stop meanwhile, so nothing was resumed"));
        const auto stops = std::make_shared<Stops>(*context_.stops);
        for (const std::string& one : lifted) stops->agents.erase(one);
        if (const Result<void> done = stops->unmark_others(context_.home); !done) return reply(Failure(done.error()));
        context_.stops = stops;
        reply(Json::object({{"resumed", lifted}, {"stopped", stops->json()}}));
      });
}

}  // namespace interlock::engine
