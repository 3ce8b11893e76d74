#pragma once

#include "base/sqlite/table.h"
#include "base/text/text.h"

namespace interlock::engine {

// The labels that sessions have left in stores. A row has only levels. Its sources are in the payload of its record,
// and so are erased with the session that left them.
class StoredLabels : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  struct Slot {
    std::string store;
    std::string owner;  // an agent's key; empty if all agents share it
    std::string name;   // rules::kSlotOfAll, rules::kSlotOfUnclear, or a keyed hash
  };
  struct Entry {
    int64_t record = 0;  // 0 if it stands for several, whose sources are no longer told apart
    int data = 0;
    int untrusted = 0;
  };
  struct Summary {
    std::string store;
    int64_t keys = 0;
    int data = 0;
    int untrusted = 0;
  };

  Result<std::vector<Entry>> of(const Slot& slot);
  Result<void> replace(const Slot& slot, const std::vector<Entry>& entries);
  Result<std::vector<Summary>> summaries();
  // Returns whether it held any.
  Result<bool> clear(const std::string& store);
  Result<void> remove_all(const std::string& owner);
};

}  // namespace interlock::engine
