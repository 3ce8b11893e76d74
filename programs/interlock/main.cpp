// interlock: the program that people and agents start. A hook runs for every tool call, and loading the shared
// libraries of the other commands would take longer than judging it. So this is linked statically, answers hooks
// itself, and becomes interlock-cli for all else.

#include <unistd.h>

#include "adapters/hooks/hook.h"
#include "adapters/hooks/watchdog.h"
#include "base/os/process.h"
#include "model/profile/agent_profile.h"

namespace interlock {
namespace {

constexpr int kCouldNot = 3;

// The command is the first word that is neither an option nor the value of --home.
Strings::iterator find_command(Strings& words) {
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-')) word += *word == "--home" && word + 1 != words.end() ? 2 : 1;
  return word;
}

// Empty if only the user database knows it, which a static program cannot ask.
std::string usual_home() {
  std::string given = environment_variable("INTERLOCK_HOME");
  if (!given.empty()) return given;
  const std::string own = environment_variable("HOME");
  return own.starts_with('/') ? own + "/.interlock" : "";
}

// A confined agent's settings may still have the hook and the MCP proxy that guard it outside. Inside, its own hook
// judges every call, those to MCP servers too. Only root could make that socket on a host.
bool is_inside_agents_sandbox() { return exists(std::string(kHookHome) + "/agent.sock"); }

int start(int argc, char** argv) {
  Strings words(argv + std::min(argc, 1), argv + argc);
  const auto command = find_command(words);
  const bool is_hook = command != words.end() && *command == "hook";
  const std::string home = usual_home();
  const bool is_mcp = command != words.end() && *command == "mcp";
  if ((is_hook || is_mcp) && !includes(words, kHookHome) && is_inside_agents_sandbox()) {
    if (is_hook) return read_all(STDIN_FILENO, SIZE_MAX, "the event") ? 0 : kCouldNot;
    char** const server = std::find(argv, argv + argc, std::string_view("--"));
    if (argv + argc - server > 1) {
      ::execvp(server[1], server + 1);
      return hooks::block(system_failure("start", server[1]).value().message), kCouldNot;
    }
  }
  if (is_hook && !home.empty() && !includes(words, "--help") && !includes(words, "-h")) {
    words.erase(command);
    return hooks::run(words, home);
  }
  const std::string program = sibling_program("interlock-cli");
  ::execv(program.c_str(), argv);
  const int code = hooks::block(system_failure("start", program).value().message + "; install it beside interlock");
  return is_hook ? code : kCouldNot;
}

}  // namespace
}  // namespace interlock

int main(int argc, char** argv) { return interlock::start(argc, argv); }
