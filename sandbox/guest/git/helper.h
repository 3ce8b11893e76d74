#pragma once

#include <string>
#include <vector>

namespace interlock::sandbox::guest {

// Acts as the program that the first argument names, by handing its work to the daemon. It has no rights of its own,
// and the daemon trusts nothing that it says. Returns the exit code.
int run_git_helper(const std::vector<std::string>& arguments);

}  // namespace interlock::sandbox::guest
