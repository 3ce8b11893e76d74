// Searches that say which file each of their lines came from. Their output shows whose labels they bring.
#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules {

// A read of some of what is beneath a folder, chosen at run time.
bool is_search(const FileUse& use);

// Whether the line's searches put a file's name before all that they print, and nothing on the line could lose the
// names or take the text elsewhere.
bool names_what_it_finds(const Facts& facts);

// A search that passes over a private file is judged by its output. This gives `picks` to those for which that will not
// do, since they print no names or print into a file.
void note_blind_searches(std::vector<Part>& parts);
bool is_picked(const FileUse& search, const std::string& path);

// Whether such output may hold text of `path`, which is given from the folder that was searched.
bool may_show(std::string_view output, std::string_view path);

}  // namespace interlock::rules
