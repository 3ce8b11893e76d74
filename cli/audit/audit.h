// What the commands about the log share.
#pragma once

#include <string>

#include "cli/command.h"

namespace interlock::cli {

// Something wrong with the log is no fault of the command line's.
template <typename T>
Result<T> of_log(Result<T> result) {
  if (!result) result.error().kind = Error::Kind::unavailable;
  return result;
}

// The checkpoint in the file that --since names, however it was saved; empty without that option.
Result<std::string> read_since(const Invocation& given);
// Each witness, the unwitnessed tail and the open alarms.
void print_witnessing(const Json& view);

}  // namespace interlock::cli
