// What the daemon says of itself on stderr. No message here holds a payload: that belongs in the log, where it can be
// erased.
#pragma once

#include <string_view>

namespace interlock {

enum class Severity { info, warning, error };

// Before any thread starts.
void write_diagnostics_as_json();

// One line, from any thread. `event` is a word that stays the same from release to release, for programs to match.
void diagnose(Severity severity, std::string_view event, std::string_view message);

}  // namespace interlock
