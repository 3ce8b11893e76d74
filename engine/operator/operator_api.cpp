#include "engine/operator/operator_api.h"

namespace interlock::engine {

Result<Approver> OperatorApi::find(const Roster& roster, const Principal& who, std::string_view role) {
  const Approver* person = roster.of(who);
  if (person == nullptr) {
    return invalid("{} is not enrolled; an administrator can mend that with `interlock approvers add`",
                   who.user() ? fmt::format("user {}", *who.user()) : "that key");
  }
  if (role != kAnyRole && !person->may(role)) return invalid("{} does not have the role {}", person->name, role);
  return *person;
}

}  // namespace interlock::engine
