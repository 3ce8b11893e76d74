// A push that the proxy has read, given by its connection's arguments, beside the command lines that push. Pure.
#pragma once

#include "rules/facts/facts.h"

namespace interlock::rules {

// Gives the parts of its equivalent line what the proxy knows better than the repository's files, which the agent can
// change: where it really goes, and whether it destroys the default branch.
void correct_push(const Json& args, const Part& connection, std::vector<Part>& parts);

enum class Says {
  no,
  nearly,  // the same changes on the same server, but nothing shows that the line meant this repository
  yes,
};

// Whether a line asks for all that the push does.
Says says_push(const Facts& line, const Json& args);
// The same for a connection that passes the upload budget. A line says only where that goes.
Says says_upload(const Facts& line, const Json& args);

}  // namespace interlock::rules
