// The files that a call reached without naming them, by reading or writing a whole folder: grep -r, tar, rm -r.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::audit {

// Those of a decision's payload, under each of their names.
Strings folders_in(const Json& payload);

// One of those that `wanted` lies in, if any. What a folder held is not recorded, so this goes by the path alone: a
// relative one is taken from the call's working folder, project and home, or from a folder that it starts with.
std::optional<std::string> folder_holding(std::string_view wanted, const Json& payload);

// Release 0.1.0 recorded an open by its path within the workspace alone. Whether such a one may be of `wanted`.
bool may_have_opened(std::string_view wanted, const Json& payload);

// For the index: if either of those finds `wanted`, the two lists share a word. No words can be given for some
// wildcards.
Strings words_of_folders(const Json& payload);
std::optional<Strings> words_of_folders_holding(std::string_view wanted);

}  // namespace interlock::audit
