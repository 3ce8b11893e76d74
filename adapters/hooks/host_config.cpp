#include "adapters/hooks/host_config.h"

#include "adapters/hooks/handler.h"
#include "base/os/process.h"

namespace interlock::hooks {
namespace {

// The hook must always give up before its host does.
constexpr int64_t kSpareSeconds = kTimeToReport / kSecond + 5;

struct Layout {
  std::string_view title;
  const char* folder_variable;  // names the folder in place of the next
  std::string_view folder;
  std::string_view file;
  std::string_view programs;
  std::string_view guards;  // the events that come before a tool
  std::string_view others;
  std::string_view next_step;
};

constexpr std::array<Layout, kHosts.size()> kLayouts = {{
    {"Claude Code", "CLAUDE_CONFIG_DIR", ".claude", "settings.json", "claude", "PreToolUse PreSkillShellCommand",
     "PostToolUse PostToolUseFailure UserPromptSubmit SessionStart SessionEnd", ""},
    {"Codex", "CODEX_HOME", ".codex", "hooks.json", "codex", "PreToolUse",
     "PostToolUse UserPromptSubmit SessionStart SessionEnd",
     "Codex skips a new or changed hook until you trust it: start codex and enter /hooks"},
    {"Gemini CLI", nullptr, ".gemini", "settings.json", "gemini", "BeforeTool",
     "AfterTool BeforeAgent SessionStart SessionEnd", ""},
    {"Cursor", nullptr, ".cursor", "hooks.json", "cursor cursor-agent", "preToolUse beforeMCPExecution subagentStart",
     "postToolUse postToolUseFailure afterMCPExecution subagentStop beforeSubmitPrompt sessionStart", ""},
    {"Copilot CLI", "COPILOT_HOME", ".copilot", "hooks/interlock.json", "copilot", "preToolUse",
     "postToolUse postToolUseFailure userPromptSubmitted sessionStart sessionEnd", ""},
}};

Json entry_for(Host host, std::string_view event, bool guards, const std::string& command, int64_t seconds) {
  if (host == Host::copilot) return Json::object({{"type", "command"}, {"bash", command}, {"timeoutSec", seconds}});
  Json handler = Json::object({{"command", command}, {"timeout", host == Host::gemini ? seconds * kSecond : seconds}});
  if (host == Host::cursor) {
    if (guards) handler.set("failClosed", true);
    // These events do not name an MCP tool's server, so those tools are left to the ones that do.
    if (contains(event, "ToolUse")) handler.set("matcher", "^(?!MCP:)");
    return handler;
  }
  if (guards && host != Host::gemini) handler.set("onFailure", "block");
  // Codex warns of any longer time-out here.
  if (host == Host::codex && event == "SessionEnd") handler.set("timeout", 3);
  return Json::object({{"hooks", Json::Array{handler.set("type", "command")}}});
}

std::string folder_of(Host host, const Layout& layout) {
  std::string given = layout.folder_variable != nullptr ? environment_variable(layout.folder_variable) : "";
  if (!given.empty()) return given;
  const std::string parent = host == Host::gemini ? environment_variable("GEMINI_CLI_HOME") : "";
  return fmt::format("{}/{}", parent.empty() ? environment_variable("HOME") : parent, layout.folder);
}

}  // namespace

HostConfig host_config(const Options& options, const std::string& program) {
  const Host host = options.host;
  const Layout& layout = kLayouts.at(static_cast<size_t>(host));
  HostConfig config{.title = std::string(layout.title),
                    .folder = folder_of(host, layout),
                    .command = shell_quote(program),
                    .next_step = std::string(layout.next_step)};
  config.file = fmt::format("{}/{}", config.folder, layout.file);
  for (const std::string_view name : split(layout.programs, ' ')) config.programs.emplace_back(name);
  for (const std::string& word : options.words()) config.command += " " + shell_quote(word);

  Json events;
  for (const bool guards : {true, false}) {
    for (const std::string_view event : split(guards ? layout.guards : layout.others, ' ')) {
      const int64_t seconds = kSpareSeconds + (guards ? options.wait_seconds : 0);
      events.set(event, Json::Array{entry_for(host, event, guards, config.command, seconds)});
    }
  }
  config.entries.set("hooks", std::move(events));
  if (host == Host::cursor || host == Host::copilot) config.entries.set("version", 1);
  return config;
}

}  // namespace interlock::hooks
