#include "engine/consent/stops.h"

#include "engine/consent/voiding.h"

namespace interlock::engine {

Result<void> record_stops(Store& store, const Stops& stops) {
  if (stops.agents.empty()) return {};
  TRY_SET(const auto recorded, store.halts.in_force());
  for (const auto& [agent, stop] : stops.agents) {
    if (recorded.contains(agent)) continue;
    const record::Halt halt{{agent}, agent == Stops::kAll, format_time(stop.since), stop.by};
    TRY_SET(const int64_t index,
            store.log.append(halt, audit::kSystemKey, stop.why.empty() ? Json() : Json().set("why", stop.why)));
    TRY(store.halts.add(agent, index));
    TRY(void_after_stop(store, stops));
  }
  return {};
}

Result<void> add_recorded_stops(Store& store, Stops& stops) {
  TRY_SET(const auto recorded, store.halts.in_force());
  for (const auto& [agent, index] : recorded) {
    TRY_SET(const record::Halt halt, store.log.read_as<record::Halt>(index));
    stops.agents[agent] = {parse_time(halt.since).value_or(TimeSpan()).first, halt.by};
  }
  return {};
}

Result<void> record_resume(Store& store, const std::string& agent, const std::string& by) {
  TRY(store.log.append(record::Resume{{agent}, agent == Stops::kAll, by}));
  return store.halts.lift(agent);
}

}  // namespace interlock::engine
