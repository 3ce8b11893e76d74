#include "setup/clients.h"

#include <sys/stat.h>

#include <cerrno>

#include "base/os/process.h"
#include "base/text/path.h"

namespace interlock::setup {
namespace {

constexpr size_t kMaxSettingsBytes = 16 << 20;

std::string server_file_of(hooks::Host host, const std::string& folder) {
  switch (host) {
    case hooks::Host::claude:
      return (environment_variable("CLAUDE_CONFIG_DIR").empty() ? parent_path(folder) : folder) + "/.claude.json";
    case hooks::Host::gemini: return folder + "/settings.json";
    case hooks::Host::cursor: return folder + "/mcp.json";
    case hooks::Host::copilot: return folder + "/mcp-config.json";
    case hooks::Host::codex: break;
  }
  return "";
}

Client without_hooks(std::string name, std::string title, const std::string& file, std::string key) {
  return {std::move(name), std::move(title), exists(file), {}, "", file, {std::move(key)}};
}

// Enough of a shell's quoting to know our own command in a line.
Strings words_in_line(std::string_view line) {
  Strings words(1);
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\\' && quote != '\'' && at + 1 < line.size()) {
      words.back() += line[++at];
    } else if (quote != 0 ? c == quote : contains("'\"", c)) {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && contains(";|&<>", c)) {
      break;
    } else if (quote != 0 || !is_space(c)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

void add_if_ours(const Node& handler, InstalledHook hook, std::vector<InstalledHook>& found) {
  hook.command = handler[handler["bash"] ? "bash" : "command"].text;
  // Some hosts also take a program and its arguments apart.
  if (handler["args"]) hook.command = shell_quote(handler["exec"] ? handler["exec"].text : hook.command);
  for (const Node& word : handler["args"].children) hook.command += " " + shell_quote(word.text);

  const Strings words = words_in_line(hook.command);
  const auto program = std::ranges::find(words, "interlock", file_name);
  const auto command = std::find(program, words.end(), "hook");
  if (command == words.end()) return;
  hook.words.assign(program + 1, command);
  hook.words.insert(hook.words.end(), command + 1, words.end());
  hook.timeout = parse_count(handler[handler["timeoutSec"] ? "timeoutSec" : "timeout"].text);
  found.push_back(std::move(hook));
}

}  // namespace

std::vector<Client> known_clients() {
  std::vector<Client> clients;
  for (const hooks::Host host : hooks::kHosts) {
    const hooks::HostConfig hook_config = hooks::host_config({.host = host}, "");
    const auto is_on_path = [](const std::string& program) { return !find_program(program).empty(); };
    clients.push_back({std::string(name_of(host)),
                       hook_config.title,
                       is_folder(hook_config.folder) || std::ranges::any_of(hook_config.programs, is_on_path),
                       host,
                       normal_path(join_path(current_folder(), hook_config.file)),
                       server_file_of(host, normal_path(join_path(current_folder(), hook_config.folder))),
                       {"mcpServers"}});
  }
  const std::string home = environment_variable("HOME");
  std::string config = environment_variable("XDG_CONFIG_HOME");
  if (!config.starts_with('/')) config = home + "/.config";
  clients.push_back(
      without_hooks("claude-desktop", "Claude Desktop", config + "/Claude/claude_desktop_config.json", "mcpServers"));
  clients.push_back(without_hooks("vscode", "VS Code", config + "/Code/User/mcp.json", "servers"));
  clients.push_back(
      without_hooks("vscode-insiders", "VS Code Insiders", config + "/Code - Insiders/User/mcp.json", "servers"));
  clients.push_back(without_hooks("windsurf", "Windsurf", home + "/.codeium/windsurf/mcp_config.json", "mcpServers"));
  return clients;
}

Result<std::optional<std::string>> read_settings(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return std::optional<std::string>();
    return system_failure("read", path);
  }
  if (!S_ISREG(status.st_mode)) return invalid("{} is not a file", path);
  TRY_SET(std::string text, read_file(path, kMaxSettingsBytes));
  return std::optional(std::move(text));
}

Result<JsonText> load_settings(const std::string& path) {
  TRY_SET(const std::optional<std::string> text, read_settings(path));
  Result<JsonText> settings = JsonText::parse(text.value_or(""));
  if (!settings) return invalid("{}: {}", path, settings.error().message);
  return settings;
}

std::vector<InstalledHook> hooks_in(const JsonText& settings) {
  std::vector<InstalledHook> found;
  for (const Node& event : settings.at({"hooks"}).children) {
    for (const Node& entry : event.children) {
      const JsonPath place = {"hooks", event.key, entry.key};
      const std::string& matcher = entry["matcher"].text;
      add_if_ours(entry, {event.key, place, "", matcher}, found);
      for (const Node& handler : entry["hooks"].children) {
        add_if_ours(handler, {event.key, child_path(child_path(place, "hooks"), handler.key), "", matcher}, found);
      }
    }
  }
  return found;
}

bool is_proxied(const Node& server) {
  const std::vector<Node>& words = server["args"].children;
  return file_name(server["command"].text) == "interlock" &&
         std::ranges::find(words, "mcp", &Node::text) != words.end();
}

std::string proxy_option(const Node& server, std::string_view name) {
  const std::vector<Node>& words = server["args"].children;
  for (size_t i = 0; i + 1 < words.size() && words[i].text != "--"; ++i) {
    if (words[i].text == name) return words[i + 1].text;
  }
  return "";
}

}  // namespace interlock::setup
