// A login's file, as JSON. A place in it is keys joined by dots. Pure.
#pragma once

#include "base/json/json.h"
#include "model/profile/agent_profile.h"

namespace interlock {

constexpr std::string_view kAccessToken = "access_token";
constexpr std::string_view kRefreshToken = "refresh_token";

// Null if nothing is there.
const Json& value_at(const Json& document, std::string_view place);
void set_value_at(Json& document, std::string_view place, Json value);

// What the sandbox has in place of `value`. It holds the placeholder, and what an agent checks a token for: the prefix
// of one of GitHub's, or the claims of a JSON Web Token, which are no use without their signature.
std::string stand_in_for(std::string_view name, std::string_view value);

}  // namespace interlock
