// Passing a parsed command line to another of our programs. It goes in a file in memory, since anybody can read a
// process's arguments, and one of them may hold a password.
#pragma once

#include "cli/command.h"

namespace interlock::cli {

// Becomes `PROGRAM WORD DESCRIPTOR`, where WORD is the last of the command's name. It returns only if it cannot.
Failure hand_over(std::string_view program, const Invocation& given);
Result<Invocation> take_over(std::string_view descriptor);

// Says what went wrong, if anything did.
int exit_code_of(const Result<int>& done);

}  // namespace interlock::cli
