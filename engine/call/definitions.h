// The definitions of tools that an agent has been given. A server that changes a tool's description after it is trusted
// can put new orders before the model, so a changed one is held. For the journal's thread alone.
#pragma once

#include <string>

#include "audit/write/log.h"
#include "engine/call/call.h"

namespace interlock::engine {

class Definitions {
 public:
  enum class Standing { first, accepted, changed };

  static Result<void> migrate(Database& database);
  Definitions(audit::Log& log, const Caller& caller) : log_(log), agent_(caller.agent_key()) {}

  Result<Standing> standing(const std::string& tool, const Json& definition);
  Result<void> note_listing(const std::string& tool, const Json& definition, Standing standing);
  // In these two, a null `definition` stands for the one that was listed last: a client may have kept that list.
  Result<bool> has_changed(const std::string& tool, const Json& definition);
  Result<void> accept(const std::string& tool, const Json& definition);

 private:
  audit::Log& log_;
  std::string agent_;
};

inline std::string digest_of_definition(const Json& definition) { return to_hex(sha256({definition.dump()})); }

}  // namespace interlock::engine
