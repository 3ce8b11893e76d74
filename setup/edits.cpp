#include "setup/edits.h"

#include <ranges>

namespace interlock::setup {
namespace {

constexpr size_t kMaxProxyNameBytes = 64;

JsonPath parent_of(const JsonPath& place) { return {place.begin(), place.end() - 1}; }

// Adds the member if it is missing.
Result<void> add_if_missing(JsonText& settings, const JsonPath& place, const Json& value, Additions& added) {
  const Node& node = settings.at(place);
  if (!node) {
    add_once(added.members, place);
    return settings.append(parent_of(place), place.back(), value);
  }
  if (value.is_array() && node.kind != Node::Kind::array) return invalid("\"{}\" is not a list", join(place, "."));
  if (value.is_object() && node.kind != Node::Kind::object) return invalid("\"{}\" is not an object", join(place, "."));
  return {};
}

// The user may have come to rely on a member that we added, so it goes only if nothing is in it.
Result<void> remove_if_unused(JsonText& settings, const JsonPath& place, Additions& added) {
  if (!includes(added.members, place)) return {};
  const Node& node = settings.at(place);
  // A version is needed by whatever hooks are left.
  const bool is_used = node.kind == Node::Kind::literal ? bool(settings.at({"hooks"})) : !node.children.empty();
  if (is_used) return {};
  std::erase(added.members, place);
  return node ? settings.remove(place) : Result<void>();
}

// The user's own name for a server, as far as --name takes it.
std::string proxy_name(std::string_view key) {
  std::string name;
  for (const char c : key.substr(0, kMaxProxyNameBytes)) {
    const bool is_plain = is_alnum(c) || contains("-.", c) || (c == '_' && !name.ends_with('_'));
    name += is_plain ? c : '-';
  }
  if (name.ends_with('_')) name.back() = '-';
  name.erase(0, name.find_first_not_of('-'));
  return name.empty() ? "server" : name;
}

// The user may have changed one of the server's two names since.
bool is_our_proxy(const Node& server, const Additions& added) {
  return is_proxied(server) &&
         (includes(added.servers, proxy_option(server, "--name")) || includes(added.servers, proxy_name(server.key)));
}

Strings keys_of(const Node& node) {
  Strings keys;
  for (const Node& child : node.children) keys.push_back(child.key);
  return keys;
}

}  // namespace

Result<void> add_hook(JsonText& settings, const hooks::HostConfig& hook_config, Additions& added) {
  if (added.hook != hook_config.command) TRY(remove_hook(settings, added));
  const std::vector<InstalledHook> present = hooks_in(settings);
  for (const auto& [event, entries] : hook_config.entries["hooks"].members()) {
    if (std::ranges::find(present, event, &InstalledHook::event) != present.end()) continue;
    TRY(add_if_missing(settings, {"hooks"}, Json::object(), added));
    TRY(add_if_missing(settings, {"hooks", event}, Json::Array(), added));
    for (const Json& entry : entries.items()) TRY(settings.append({"hooks", event}, "", entry));
    added.hook = hook_config.command;
    add_once(added.events, event);
  }
  if (added.events.empty()) return {};
  for (const auto& [key, value] : hook_config.entries.members()) TRY(add_if_missing(settings, {key}, value, added));
  return {};
}

Result<void> remove_hook(JsonText& settings, Additions& added) {
  for (const std::string& event : added.events) {
    std::vector<InstalledHook> present = hooks_in(settings);
    std::erase_if(present, [&](const InstalledHook& hook) { return hook.event != event; });
    auto ours = std::ranges::find(present, added.hook, &InstalledHook::command);
    // One whose options were edited is still the one that we added.
    if (ours == present.end()) ours = present.begin();
    if (ours != present.end()) {
      const JsonPath list = parent_of(ours->place);
      const bool is_alone_in_entry = list.size() > 2 && settings.at(list).children.size() == 1;
      TRY(settings.remove(is_alone_in_entry ? parent_of(list) : ours->place));
    }
    TRY(remove_if_unused(settings, {"hooks", event}, added));
  }
  TRY(remove_if_unused(settings, {"hooks"}, added));
  TRY(remove_if_unused(settings, {"version"}, added));
  added.hook.clear();
  added.events.clear();
  return {};
}

std::string_view obstacle_to_proxy(const Node& server) {
  const Node& command = server["command"];
  if (command.kind != Node::Kind::string || command.text.empty()) {
    return "it is not started by a command; `interlock mcp --url` reaches one on HTTP";
  }
  if (contains(command.text, ' ') && !command.text.starts_with('/')) {
    return R"(its "command" is a whole line; move the arguments to "args")";
  }
  if (server["args"] && server["args"].kind != Node::Kind::array) return R"(its "args" is not a list)";
  return "";
}

Result<void> add_proxies(JsonText& settings, const JsonPath& servers, const std::string& program,
                         const std::string& home, Additions& added) {
  const Node& all = settings.at(servers);
  if (all && all.kind != Node::Kind::object) return invalid("\"{}\" is not an object", join(servers, "."));
  for (const std::string& key : keys_of(all)) {
    const JsonPath place = child_path(servers, key);
    const Node& server = settings.at(place);
    if (is_proxied(server)) {
      const bool has_moved = is_our_proxy(server, added) && server["command"].text != program;
      if (has_moved) TRY(settings.replace(child_path(place, "command"), program));
      continue;
    }
    if (!obstacle_to_proxy(server).empty()) continue;
    const Strings words = {"mcp", "--name", proxy_name(key), "--home", home, "--", server["command"].text};
    TRY(settings.replace(child_path(place, "command"), program));
    TRY(add_if_missing(settings, child_path(place, "args"), Json::Array(), added));
    for (const std::string& word : std::views::reverse(words)) TRY(settings.prepend(child_path(place, "args"), word));
    add_once(added.servers, proxy_name(key));
  }
  return {};
}

Result<void> remove_proxies(JsonText& settings, const JsonPath& servers, Additions& added) {
  for (const std::string& key : keys_of(settings.at(servers))) {
    const JsonPath place = child_path(servers, key);
    const Node& server = settings.at(place);
    if (!is_our_proxy(server, added)) continue;
    const std::vector<Node>& words = server["args"].children;
    const size_t command = std::ranges::find(words, "--", &Node::text) - words.begin() + 1;
    if (command >= words.size()) continue;
    TRY(settings.replace(child_path(place, "command"), words[command].text));
    for (size_t i = 0; i <= command; ++i) TRY(settings.remove(child_path(child_path(place, "args"), "0")));
    TRY(remove_if_unused(settings, child_path(place, "args"), added));
  }
  added.servers.clear();
  return {};
}

}  // namespace interlock::setup
