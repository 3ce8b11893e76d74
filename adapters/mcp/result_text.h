#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::mcp {

// All the text that a model could be shown of `result`, in pieces that each fit a request to the daemon. There is at
// least one. Base64 content is decoded if it is text, and left out if it is not.
Strings result_text_pieces(const Json& result);

}  // namespace interlock::mcp
