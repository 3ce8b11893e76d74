// The agents and MCP clients that `init` knows, and what their settings say about Interlock.
#pragma once

#include "adapters/hooks/host_config.h"
#include "setup/json_text.h"

namespace interlock::setup {

struct Client {
  std::string name;  // "claude", "vscode"
  std::string title;
  bool is_installed = false;
  std::optional<hooks::Host> host;  // if it can have a hook
  std::string hook_file;
  std::string server_file;  // empty if its MCP servers are not kept in JSON
  JsonPath servers;
};

std::vector<Client> known_clients();

// Nothing if there is no such file.
Result<std::optional<std::string>> read_settings(const std::string& path);
// A file that is not there is an empty object. An error names the file.
Result<JsonText> load_settings(const std::string& path);

struct InstalledHook {
  std::string event;
  JsonPath place;  // of the object that holds the command
  std::string command;
  std::string matcher;
  std::optional<int64_t> timeout;  // in the host's own unit
  Strings words;                   // those after "hook"
};

// Those that run `interlock hook`, whoever put them there, in the order of the file.
std::vector<InstalledHook> hooks_in(const JsonText& settings);

// Whether an MCP server's entry runs `interlock mcp`.
bool is_proxied(const Node& server);
// The value of one of the proxy's options in that entry, if it is given.
std::string proxy_option(const Node& server, std::string_view name);

}  // namespace interlock::setup
