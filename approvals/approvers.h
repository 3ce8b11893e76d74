// The people who may use the operator's socket, each known by a user of this machine.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/result.h"
#include "base/sqlite.h"
#include "base/text.h"

namespace interlock::approvals {

struct Approver {
  std::string name;
  uid_t user = 0;
  Strings roles;
};

inline Strings every_role() { return {"approve", "review", "administer"}; }

class Approvers {
 public:
  static Result<void> migrate(Database& database);
  explicit Approvers(Database& database) : database_(database) {}

  Result<void> enrol(const Approver& approver);
  Result<std::optional<Approver>> of_user(uid_t user);

 private:
  Database& database_;
};

}  // namespace interlock::approvals
