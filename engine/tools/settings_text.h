// Takes chosen settings out of a package manager's file. Whatever is not named is left out, comments too.
#pragma once

#include "base/text/text.h"

namespace interlock::engine {

enum class SettingsForm {
  lines,     // KEY=VALUE or KEY VALUE, under [SECTION]. A value goes on while a bracket is open
  indented,  // the same with `=` or `:`, where a value goes on in lines that are indented or start with a dash
  xml,
  versions,  // lines of names and numbers, such as `nodejs 20.1.0`, which have no keys
};

// `keys` has patterns of SECTION.KEY, or of the paths of elements, with one space between them. URLs lose their
// passwords, and anything else that looks like a secret is masked.
std::string keep_settings(std::string_view text, SettingsForm form, std::string_view keys);

}  // namespace interlock::engine
