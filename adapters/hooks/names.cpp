#include "adapters/hooks/names.h"

#include "adapters/tool_name.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "model/tool_call.h"

namespace interlock::hooks {
namespace {

constexpr size_t kMaxServerListBytes = 1 << 20;

// The default pack must not describe a name as common as "task", which any other agent may give a tool of its own. So
// these take Claude Code's names, and one rule covers every host.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSameTools = {{
    {"WebSearch", "web_search google_web_search"},
    {kAgentTool, "Task task spawn_agent invoke_agent delegate_to_agent codebase_investigator cli_help"},
    {"SendMessage", "send_input followup_task write_agent"},
    {"TaskOutput", "wait wait_agent read_agent list_agents close_agent resume_agent complete_task task_complete"},
    {"AskUserQuestion", "ask_user request_user_input AskQuestion askQuestion"},
    {"Skill", "skill activate_skill"},
    {"TodoWrite", "update_plan update_todo write_todos updateTodos"},
}};

Strings copilot_servers(const std::string& cwd) {
  const std::string given = environment_variable("COPILOT_HOME");
  Strings names = {"github-mcp-server"};
  for (const std::string& file :
       {(given.empty() ? environment_variable("HOME") + "/.copilot" : given) + "/mcp-config.json", cwd + "/.mcp.json",
        cwd + "/.github/mcp.json"}) {
    const Json list = Json::parse(read_file(file, kMaxServerListBytes).value_or("")).value_or(Json());
    for (const Json::Member& server : list["mcpServers"].members()) names.push_back(server.key);
  }
  return names;
}

// Copilot joins the two names with a hyphen, which either may hold as well.
size_t copilot_server_size(const Event& event) {
  const std::string& name = event.tool;
  if (name.find('-') == name.rfind('-')) return name.find('-');
  size_t longest = 0;
  for (const std::string& server : copilot_servers(event.cwd)) {
    if (name.starts_with(server + "-")) longest = std::max(longest, server.size());
  }
  if (longest > 0) return longest;
  return contains(name.substr(name.rfind('-')), '_') ? name.rfind('-') : name.find('-');
}

}  // namespace

std::string policy_name(const Event& event) {
  const std::string& name = event.tool;
  if (!event.server.empty()) return mcp::name_of_tool(event.server, name);
  if (constexpr std::string_view kMark = "mcp__"; name.starts_with(kMark)) {
    const size_t end = name.find("__", kMark.size());
    if (end == name.npos) return name;
    return mcp::name_of_tool(name.substr(kMark.size(), end - kMark.size()), name.substr(end + 2));
  }
  if (const size_t end = name.find('_', 4);
      event.host == Host::gemini && name.starts_with("mcp_") && end != name.npos) {
    return mcp::name_of_tool(name.substr(4, end - 4), name.substr(end + 1));
  }
  if (event.host == Host::copilot && contains(name, '-')) {
    const size_t size = copilot_server_size(event);
    return mcp::name_of_tool(name.substr(0, size), name.substr(size + 1));
  }
  for (const auto& [common, others] : kSameTools) {
    if (is_one_of(name, others)) return std::string(common);
  }
  // Copilot's "sql" is its own list of things to do.
  const bool is_taken = is_built_in(name) || (event.host == Host::copilot && name == "sql");
  return is_taken ? fmt::format("{}_{}", name_of(event.host), name) : name;
}

}  // namespace interlock::hooks
