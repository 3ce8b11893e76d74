// Credentials that announce themselves: tokens with an issuer's prefix, JSON web tokens and private keys.
#pragma once

#include <span>
#include <string_view>

#include "rules/secrets/reading.h"

namespace interlock::rules {

struct TokenFormat {
  std::string_view kind;
  std::string_view prefix;  // an RE2 pattern
  std::string_view marks;   // what the rest may hold besides letters and digits
  size_t min_size = 0;      // of the rest
  size_t max_size = 0;
  std::string_view issuers;  // separated by spaces
};

std::span<const TokenFormat> token_formats();
Reading read_token(const Cue& cue, const TokenFormat& format);

constexpr std::string_view kWebTokenCue = "eyJ";
Reading read_web_token(const Cue& cue);
// Whether it is one of the tokens that are shown wherever the format is explained.
bool has_sample_claims(std::string_view token);

constexpr std::string_view kPrivateKeyCue = "BEGIN (?:[A-Z0-9]+ ){0,2}PRIVATE KEY(?: BLOCK)? ?----|Private-Lines: ";
Reading read_private_key(const Cue& cue);

}  // namespace interlock::rules
