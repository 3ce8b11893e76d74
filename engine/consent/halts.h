// What the log knows of stops. For the journal's thread alone.
#pragma once

#include <string>

#include "audit/write/log.h"
#include "engine/call/call.h"

namespace interlock::engine {

class Halts {
 public:
  static Result<void> migrate(Database& database);
  explicit Halts(audit::Log& log) : log_(log) {}

  // Records each of `stops` that the log does not have yet, and makes its agents' open requests void.
  Result<void> catch_up(const Stops& stops);
  // Adds those that the log has and that were never lifted, so that removing a file is no way to resume.
  Result<void> recall(Stops& stops);
  Result<void> lift(const std::string& agent, const std::string& by);
  // The latest record that stopped this agent, or 0.
  Result<int64_t> latest(const std::string& agent);

 private:
  audit::Log& log_;
};

}  // namespace interlock::engine
