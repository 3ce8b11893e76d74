// What a database tool's SQL does, as far as its text tells. The grammar is PostgreSQL's and SQLite's.
#pragma once

#include "base/json/json.h"

namespace interlock::rules {

// From the least harmful to the most. Whatever is not known to only read is at least a change.
enum class SqlEffect { read, change, destroy };

// That of the worst statement in `text`.
SqlEffect sql_effect(std::string_view text);

// That of the worst text in a call's arguments. Which of them the tool runs is not assumed, so a harmless statement in
// one cannot speak for another.
SqlEffect sql_effect_of_arguments(const Json& args);

}  // namespace interlock::rules
