// Runs a program by name, or says why it cannot be run. For a confined child that has borrowed init's memory, so
// nothing here allocates.
#pragma once

namespace interlock::sandbox::guest {

// As bash would, with the PATH in `environment`: the first match is the only one tried, and a text file without a #!
// line is a script. `argv[-1]` must be free. If the program cannot be run, this says why and exits with 126 or 127.
[[noreturn]] void execute(char** argv, char** environment);

// If the file names an interpreter or a loader that is not there, says so on descriptor 2 and returns true.
bool name_missing_interpreter(const char* path);

[[noreturn]] void give_up(const char* subject, const char* why, int code);

}  // namespace interlock::sandbox::guest
