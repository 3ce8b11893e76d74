// Reads a program's settings from the disk, whatever an agent has put in their place.
#pragma once

#include <optional>
#include <string>

namespace interlock::rules::shell {

// Empty if there is no such file; nothing if it is too large or is not a regular file. Opening a FIFO does not block.
std::optional<std::string> read_regular(const std::string& path);

}  // namespace interlock::rules::shell
