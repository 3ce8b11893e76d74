#pragma once

#include "base/result.h"

namespace interlock {

// UTF-8 as editors and shells on any system save it, without a byte-order mark or CRLF. Anything else is refused, at
// its place in the file `name`. Decoding the result changes nothing: a recorded policy's hash relies on that.
Result<std::string> decode_text(std::string_view bytes, std::string_view name);

}  // namespace interlock
