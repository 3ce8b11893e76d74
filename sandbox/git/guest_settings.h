#pragma once

#include "sandbox/git/settings.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox::git {

// What git sends when a server asks for a login.
constexpr std::string_view kLoginUser = "interlock";
constexpr std::string_view kLoginPlaceholder = "interlock-git-login-placeholder";

// The system-wide settings of git inside: the user's harmless ones with the files that they name, and the way to the
// daemon, whose certificates `authority` signs. `lends_logins` adds the helpers. It reads files.
Environment guest_settings(const Settings& settings, const std::string& authority, bool lends_logins);

}  // namespace interlock::sandbox::git
