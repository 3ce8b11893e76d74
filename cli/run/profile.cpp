#include "cli/run/profile.h"

namespace interlock::cli {

Result<void> add_profile(const Invocation& /*given*/, Json& /*params*/) { return {}; }

}  // namespace interlock::cli
