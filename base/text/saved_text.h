#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace interlock {

// A text file as editors and shells on any system save it: without a byte-order mark or CRLF, and UTF-16 as UTF-8.
// Decoding the result changes nothing, even if the file was converted twice: a recorded policy's hash relies on that.
Result<std::string> decode_saved(std::string_view bytes);

}  // namespace interlock
