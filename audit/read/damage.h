// Reading a log that may be damaged. No reader waits for all of it to be verified, so each makes a check that takes no
// longer as the log grows, checks the records that it shows, and heeds what the last verification found.
#pragma once

#include "audit/read/source.h"

namespace interlock::audit {

// A source whose `damage` holds what that check and the last verification found.
Result<Source> open_checked(const std::string& home, Source::Reach reach);

// What that gives, or why the log cannot even be opened. Empty if no damage is known.
Result<std::string> known_damage(const std::string& home);

// Leaves what a verification found in the home for readers to tell of, if the home is this user's.
Result<void> remember_damage(const std::string& home, int64_t record, const std::string& message);

// A log that cannot be extended cannot record who read it. These `access` fields go into a file beside it instead.
Result<void> record_access_apart(const std::string& home, Json fields);

}  // namespace interlock::audit
