// Which parts of a line run text that was downloaded or decoded, and so was written out for nobody to read.
#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules {

// Gives the act `foreign` to those that run what the same line downloads or decodes.
void note_foreign_code(std::vector<Part>& parts);
// And to one that runs a file which, by its labels, came from the web.
void note_running_of_downloads(Part& part);

}  // namespace interlock::rules
