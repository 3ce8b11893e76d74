// What is remembered of a session besides its labels.
#pragma once

#include "base/sqlite/table.h"
#include "base/text/text.h"
#include "base/time/time.h"

namespace interlock::engine {

// The records whose `text` or `output` vouches for the destinations that it names.
class VouchingTexts : public Table {
 public:
  using Table::Table;

  // Prompts first, and then the newest first.
  Result<std::vector<int64_t>> records(int64_t session, int64_t limit);
  Result<void> add(int64_t session, int64_t record, bool is_prompt);
  Result<void> remove_all(int64_t session);
};

// Of the secrets that a session has seen.
class Fingerprints : public Table {
 public:
  using Table::Table;

  Result<Strings> of(int64_t session);
  // Until the session has `most`.
  Result<void> add(int64_t session, const Strings& fingerprints, int64_t most);
  Result<void> remove_all(int64_t session);
};

// The calls that count towards each rule with `after`. A scope is a session's id or an agent's key.
class Counts : public Table {
 public:
  using Table::Table;

  Result<int64_t> since(const std::string& scope, const std::string& rule, Millis time);
  // Those that are older by more than `window` are forgotten.
  Result<void> add(const std::string& scope, const std::string& rule, Millis time, Millis window);
  Result<void> remove_all(const std::string& scope);
};

// The sessions whose commands have left processes behind, which can write files although no call is running.
class BackgroundJobs : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  Result<void> set(int64_t session, bool has_any);
  Result<std::vector<int64_t>> all();
  Result<std::vector<int64_t>> take_all();
};

}  // namespace interlock::engine
