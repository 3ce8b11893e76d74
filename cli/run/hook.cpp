// A hook normally ends in programs/interlock/main.cpp. It comes here for its help, and where no variable names a home.

#include "adapters/hooks/hook.h"

#include "cli/run/commands.h"

namespace interlock::cli {
namespace {

Result<int> hook(const Invocation& given) {
  Strings words = {given.text("AGENT")};
  if (given.has("--wait")) words.push_back("--wait=" + given.text("--wait"));
  for (const char* name : {"--host-prompt", "--sandbox", "--print-config"}) {
    if (given.has(name)) words.emplace_back(name);
  }
  words.push_back("--home=" + given.home.path);
  return hooks::run(words, given.home.path);
}

}  // namespace

Commands hook_commands() {
  return {Command(
      "hook", "Answer one event from a coding agent, which runs this around each tool call", hook,
      "hook claude --wait 60 --print-config",
      {operand("AGENT", "claude, codex, gemini, cursor or copilot"),
       option("--wait", "SECONDS", "How long a held call waits for a person (15); keep the agent's time-out longer"),
       flag("--host-prompt", "Put a held call to the agent's own prompt, where that works"),
       flag("--sandbox", "Run the agent's shell commands in the sandbox"),
       flag("--print-config", "Print the agent's settings for a hook with these options, and read no event")})};
}

}  // namespace interlock::cli
