#pragma once

#include <string>

namespace interlock::sandbox::warden {

// Whether a program on the host has a lock on this file, or on the SQLite database that it belongs to. gVisor keeps its
// commands' locks to itself, so neither side would wait for the other.
bool is_locked_on_host(const std::string& path);

}  // namespace interlock::sandbox::warden
