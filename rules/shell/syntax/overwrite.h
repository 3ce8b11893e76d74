#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules::shell {

// The file that bash is certain to empty before anything on the line runs, or "". That holds only for a line that is
// one simple command with one `>`. `facts` are the line's own.
std::string overwritten_file(std::string_view line, const Facts& facts);

}  // namespace interlock::rules::shell
