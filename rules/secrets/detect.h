// Finds secrets in text by their form.
#pragma once

#include "rules/text.h"

namespace interlock::rules {

struct Secret {
  size_t begin = 0;  // where its value stands in the text
  size_t end = 0;
  std::string kind;        // "GitHub token", "private key", "card number"
  bool credential = true;  // else personal: a card or bank number
  Strings issuers;         // the domains that it is meant to be presented to, if its form tells

  bool operator==(const Secret&) const = default;
};

// In order, without overlaps, in time linear in the size of `text`.
std::vector<Secret> find_secrets(std::string_view text);

// For text that is known to come from a credentials file: also any value in it that looks random enough to be one.
std::vector<Secret> find_secrets_in_credentials(std::string_view text);

// `text` with each secret replaced by "[masked KIND]". `secrets` may overlap and be in any order.
std::string mask(std::string_view text, std::vector<Secret> secrets);

}  // namespace interlock::rules
