// The overview, shell completion and the manual page. All are made from the commands' own descriptions.
#pragma once

#include "cli/command.h"

namespace interlock::cli {

struct Manual {
  Commands commands;
  std::map<std::string, std::string> groups;  // the first words of two-word commands, and what each is for
};

// A word that can be typed next, and what it is for.
struct Choice {
  std::string word;
  std::string help;
};

inline constexpr const char* kPurpose = "Interlock judges, confines and records an AI agent's tool calls.";

// Those that every command takes.
Parameters common_parameters();
// The words that follow `group`; or if it is empty, the first words.
std::vector<Choice> choices_after(const Manual& manual, const std::string& group);
inline bool is_option(const Parameter& parameter) { return parameter.name.starts_with("--"); }

std::string overview(const Manual& manual);
Result<std::string> completion_script(const Manual& manual, const std::string& shell);

// These have no `run`, since they need the whole manual.
Commands help_commands();
// `help_of` gives a command's or a group's own help.
Result<int> run_help_command(const Command& command, const Invocation& given, const Manual& manual,
                             const std::function<std::string(const Strings& words)>& help_of);

}  // namespace interlock::cli
