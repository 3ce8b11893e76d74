// Tells values that a machine drew at random from words, identifiers and the stand-ins of documentation.
#pragma once

#include <string_view>

namespace interlock::rules {

// Whether much of `value` is letters and digits that change class often and spell no words.
bool looks_random(std::string_view value);

// A lower bar, for a value whose prefix or place already says that it is a secret: it is not plainly a phrase.
bool could_be_random(std::string_view value);

// Whether most of `value` is words, short ones too, joined as in code: "getDirInPath_NotARepo".
bool looks_like_name(std::string_view value);

// "your-key-here", "AKIA…EXAMPLE", "xxxxxx", "abcdefgh", "${TOKEN}" and the like.
bool is_placeholder(std::string_view value);

// The shapes of hashes and ids: hex digits and dashes only, or "sha512-…".
bool is_hash_or_uuid(std::string_view value);

}  // namespace interlock::rules
