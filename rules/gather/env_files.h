// The files of a workspace of which a person may say that they hold only development values. Pure.
#pragma once

#include <functional>

#include "rules/facts/facts.h"

namespace interlock::rules {

constexpr size_t kMaxEnvFileBytes = 64 << 10;

// By its path alone.
bool is_env_file(const std::string& path, const Places& places);

// Gives each such file that the call reads by name, and does not write, its `digest`. That is empty for one that cannot
// be answered for.
void mark_env_files(Facts& facts, const std::function<std::string(const std::string& path)>& digest);
std::vector<EnvFile> env_files_in(const Facts& facts);

// The names that the text of one sets.
Strings variables_in(std::string_view text);

}  // namespace interlock::rules
