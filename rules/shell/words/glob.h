// Pathname expansion, on the real disk. In a pattern, a backslash makes the next character ordinary.
#pragma once

#include "rules/shell/syntax/limits.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

std::string escape_glob(std::string_view text);
bool has_wildcard(std::string_view pattern);

// The names that `pattern` matches from any of `folders`, or the word itself if there are none. Where they are many,
// one field has them as its values, and stands for something beneath the folder in which the wildcards start.
// `wide` also matches hidden files, and in either case.
Fields expand_glob(std::string_view pattern, const Folders& folders, bool wide, Budget& budget);

}  // namespace interlock::rules::shell
