// The commands of a project, such as `go test`, that a hook cannot see into, and which later ones are the same. Pure.
#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules {

// Whether the part is written out in full, and runs in the workspace and nothing from outside it.
bool is_project_command(const Part& part, const Places& places);

// Whether `part` is the command `shown`. Only a test runner or a checker may differ, in what it is to look at.
bool is_same_command(const Invocation& shown, const Part& part, const Places& places);

// "`make lint` in web", with what else it stands for.
std::string show_command(const Invocation& command, const Places& places);

}  // namespace interlock::rules
