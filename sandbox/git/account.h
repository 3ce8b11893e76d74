// Runs the system's programs on the host as the user whose sandbox it is, from the root folder.
#pragma once

#include "base/os/process.h"
#include "base/os/user.h"
#include "base/time/time.h"

namespace interlock::sandbox::git {

struct Account {
  struct Output {
    int code = 0;
    std::string out;  // both are cut at a megabyte, which ends the program
    std::string errors;
  };

  User user;

  // A variable of the daemon's, if that is this user's own. Else it is empty.
  std::string variable(const char* name) const;
  std::string config_folder() const;
  // `argv` starts with a program's name. It has no descriptors yet.
  Result<Launch> launch(Strings argv, const Strings& variables) const;
  // It waits, so it is not for the loop's thread.
  Result<Output> run(Strings argv, std::string_view input, Millis limit, const Strings& variables = {}) const;
};

}  // namespace interlock::sandbox::git
