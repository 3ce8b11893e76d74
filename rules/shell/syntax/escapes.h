#pragma once

#include <string>
#include <string_view>

namespace interlock::rules::shell {

// The value of $'TEXT', in a UTF-8 locale. As in bash, a NUL ends it.
std::string decode_escapes(std::string_view text);

}  // namespace interlock::rules::shell
