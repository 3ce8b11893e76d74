// Finds the settings in a git configuration that would make git run a program. Pure: git itself is never run on the
// host over a sandbox's files.
#pragma once

#include "base/text/git_config.h"

namespace interlock::sandbox {

std::vector<GitSetting> settings_that_run_programs(std::string_view config);

// `config` with those settings turned into comments. They are in the order that they were found in.
std::string comment_out(std::string_view config, const std::vector<GitSetting>& settings);

}  // namespace interlock::sandbox
