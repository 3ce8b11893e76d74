// What has become of each call id, which is what makes a retry safe.
#pragma once

#include "base/crypto/crypto.h"
#include "base/sqlite/table.h"
#include "base/time/time.h"

namespace interlock::engine {

struct CallState {
  // Stored as numbers.
  enum class Stage {
    not_run = 0,  // held, denied, or its sandbox did not start
    allowed = 1,  // by `check`
    reported = 2,
    running = 3,
    finished = 4,
  };

  int64_t session = 0;
  std::string id;
  Digest identity{};
  Stage stage = Stage::not_run;
  int64_t decision = 0;  // records
  int64_t outcome = 0;
  // An allow can be replayed until this time, and while the session's labels are no higher than these.
  Millis expires = 0;
  int data = 0;
  int untrusted = 0;
};

class Calls : public Table {
 public:
  using Table::Table;
  Result<void> migrate();

  Result<std::optional<CallState>> find(int64_t session, const std::string& id);
  Result<std::vector<CallState>> running();
  Result<std::optional<CallState>> latest(int64_t session);
  Result<void> save(const CallState& call);
  Result<void> remove_all(int64_t session);

 private:
  Result<std::vector<CallState>> select(std::string_view condition, Database::Values values);
};

}  // namespace interlock::engine
