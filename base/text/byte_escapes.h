// A file's name need not be UTF-8, and JSON must be.
#pragma once

#include <string>
#include <string_view>

namespace interlock {

// Each byte that is no part of a character becomes `\xNN`, so that two such names do not look alike.
std::string escape_stray_bytes(std::string_view bytes);
// The reverse. It also changes a name that had such text to begin with.
std::string unescape_stray_bytes(std::string_view text);

}  // namespace interlock
