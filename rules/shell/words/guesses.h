// What can be told of an option or a variable that no description lists, from its name and the shape of its value.
#pragma once

#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

bool looks_like_path(const Field& value);
// NAME:PORT, USER@NAME or an IP address.
bool looks_like_host(const Field& value);

// Of an option's name.
bool names_output(std::string_view option);
bool names_input(std::string_view option);
bool names_own_credentials(std::string_view option);
// Of an option's or a variable's name.
bool names_server(std::string_view name);

}  // namespace interlock::rules::shell
