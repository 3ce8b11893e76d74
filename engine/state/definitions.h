// The definitions of tools that an agent has been given. A server that changes a tool's description after it is trusted
// can put new orders before the model, so a changed one is held.
#pragma once

#include "base/crypto/crypto.h"
#include "base/sqlite/table.h"
#include "model/people/caller.h"

namespace interlock::engine {

class Definitions : public Table {
 public:
  enum class Standing { first, accepted, changed };

  using Table::Table;
  Result<void> migrate();

  Result<Standing> standing(const AgentId& agent, const std::string& tool, const Json& definition);
  Result<void> note_listing(const AgentId& agent, const std::string& tool, const Json& definition, Standing standing);
  // In these two, a null `definition` stands for the one that was listed last: a client may have kept that list.
  Result<bool> has_changed(const AgentId& agent, const std::string& tool, const Json& definition);
  Result<void> accept(const AgentId& agent, const std::string& tool, const Json& definition);
  // Returns how many that was.
  Result<int64_t> remove_all(const AgentId& agent);
};

inline std::string digest_of_definition(const Json& definition) { return to_hex(sha256({definition.dump()})); }

}  // namespace interlock::engine
