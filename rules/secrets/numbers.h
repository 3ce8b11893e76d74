// Card and bank account numbers, known by their checksums.
#pragma once

#include <string_view>

#include "rules/secrets/reading.h"

namespace interlock::rules {

constexpr std::string_view kCardCue = "[2-6][0-9]{3}[ -]?[0-9]{4}[ -]?[0-9]{2,}";
Reading read_card(const Cue& cue);

constexpr std::string_view kIbanCue = "[A-Z]{2}[0-9]{2} ?[A-Z0-9]{4} ?[A-Z0-9]{4}";
Reading read_iban(const Cue& cue);

}  // namespace interlock::rules
