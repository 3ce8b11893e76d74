// Searches that say which file each of their lines came from. Their output shows whose labels they bring.
#pragma once

#include <string_view>

#include "rules/facts.h"

namespace interlock::rules {

// A read of some of what is beneath a folder, chosen at run time.
bool is_search(const FileUse& use);

// Whether the line's searches put a file's name before all that they print, and nothing on the line could lose the
// names or take the text elsewhere.
bool names_what_it_finds(const Facts& facts);

// Whether such output may hold text of `path`, which is given from the folder that was searched.
bool may_show(std::string_view output, std::string_view path);

}  // namespace interlock::rules
