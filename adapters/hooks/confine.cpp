#include "adapters/hooks/confine.h"

#include "adapters/agent_token.h"
#include "adapters/hooks/mirror.h"
#include "adapters/hooks/patch.h"
#include "base/os/process.h"
#include "base/text/path.h"

namespace interlock::hooks {
namespace {

// The commands of a line that its own shell runs one after the other, up to any here-document.
std::vector<std::string_view> steps_of(std::string_view line) {
  std::vector<std::string_view> steps;
  size_t start = 0;
  size_t at = 0;
  char quote = 0;
  for (int depth = 0; at < line.size() && (quote != 0 || !line.substr(at).starts_with("<<")); ++at) {
    const char c = line[at];
    if (c == '\\' && quote != '\'') {
      ++at;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (contains("'\"`", c)) {
      quote = c;
    } else if (c == '(' || c == ')') {
      depth += c == '(' ? 1 : -1;
    } else if (depth == 0 && (c == ';' || c == '\n' || line.substr(at).starts_with("&&"))) {
      steps.push_back(trim(line.substr(start, at - start)));
      at += c == '&' ? 1 : 0;
      start = at + 1;
    }
  }
  steps.push_back(trim(line.substr(start, at - start)));
  return steps;
}

// Where a line that succeeds leaves its shell, as far as its text says.
std::string folder_after(std::string_view line, const std::string& cwd) {
  std::string folder = cwd;
  for (const std::string_view step : steps_of(line)) {
    if (step != "cd" && !step.starts_with("cd ")) continue;
    const std::optional<std::string> name = literal_word(trim(step.substr(2)));
    if (!name || name->starts_with('-')) return cwd;
    folder = normal_path(join_path(folder, *name));
  }
  return folder;
}

}  // namespace

std::string sandbox_prefix(const Options& options, const SessionState& state) {
  // The host's shell may not have the hook's variables, and the line would then run as `default`. No word is
  // looked up on PATH, which may lead into the workspace.
  const char* file = std::getenv(adapters::kTokenFileVariable);
  const std::string token = file == nullptr ? ""
                                            : fmt::format("/usr/bin/env {}={} ", adapters::kTokenFileVariable,
                                                          plainly_quoted(resolve_path(file)));
  return fmt::format("{}{} run --home {} {} --workspace {} --wait {} --batch -- bash -c ", token,
                     plainly_quoted(sibling_program("interlock")), plainly_quoted(options.home),
                     plainly_quoted("--session=" + state.session), plainly_quoted(state.workspace),
                     options.wait_seconds);
}

Result<std::string> confined_line(const std::string& prefix, const Event& event, const Call& call,
                                  const SessionState& state) {
  const std::string& line = call.args["command"].string();
  const bool is_codex = event.host == Host::codex;
  TRY_SET(const Strings commands, mirrored_commands(line, is_codex ? Detail::words : Detail::all));
  std::string confined = prefix + plainly_quoted(line);
  if (commands.empty()) return confined;
  // Codex reads no `if`, and has a shell for each line. The others may keep theirs. `false &&` would not cover all that
  // an alias of the user's stands for, and in a line with braces Claude Code applies no rule on files.
  if (is_codex) return fmt::format("{}; exit; {}", confined, join(commands, "; "));
  confined = fmt::format("if false; then {}; fi; {}", join(commands, "; "), confined);
  // Only Claude Code's shell keeps its folder from one command to the next.
  const std::string folder = event.host == Host::claude ? folder_after(line, call.cwd) : call.cwd;
  if (folder == call.cwd || !is_within(folder, state.workspace)) return confined;
  return fmt::format("{} && if cd {} 2>/dev/null; then true; fi", confined, plainly_quoted(folder));
}

}  // namespace interlock::hooks
