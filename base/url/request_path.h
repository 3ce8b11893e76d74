// The path of an HTTP request, as the proxy and the rules both read it.
#pragma once

#include <optional>
#include <string_view>

namespace interlock {

// What in a path, as Url spells it, could lead different servers to different places; or nothing. An escaped slash is
// not counted, since many services need one: whoever matches the path must try both readings of it.
std::optional<std::string_view> ambiguity_in(std::string_view path);

}  // namespace interlock
