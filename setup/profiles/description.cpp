#include "setup/profiles/description.h"

#include "base/text/path.h"
#include "model/profile/tokens.h"
#include "rules/toml/document.h"

namespace interlock::setup {
namespace {

Result<void> read_texts(const rules::Node* table, std::map<std::string, std::string>& target) {
  if (table == nullptr) return {};
  if (!table->is_table()) return table->error("this must be a table of strings");
  for (const rules::Node& entry : table->children()) {
    TRY_SET(target[entry.key()], entry.string());
  }
  return {};
}

// A name within the agent's folder must stay there.
Result<void> read_places(const rules::Node& root, std::string_view key, Strings& target) {
  return root.each_string(key, [&](std::string_view place) -> Result<void> {
    if (place.empty() || contains(fmt::format("/{}/", place), "/../"))
      return invalid("a path here must not be empty, or have .. in it");
    target.emplace_back(place);
    return {};
  });
}

Result<AgentDescription::Endpoint> read_endpoint(const rules::Node& table) {
  TRY(table.allow_keys({"each", "url", "paths", "keys", "login", "github_login", "shared"}));
  AgentDescription::Endpoint endpoint;
  TRY(table.read("each", endpoint.each));
  TRY(table.read("url", endpoint.url));
  TRY(table.read("keys", endpoint.keys));
  TRY(table.read("paths", endpoint.rest.paths));
  TRY(table.read("login", endpoint.rest.uses_login));
  TRY(table.read("github_login", endpoint.rest.uses_github_login));
  TRY(table.read("shared", endpoint.rest.is_shared));
  if (endpoint.url.empty() || endpoint.rest.paths.empty())
    return table.error(R"(an endpoint needs a `url`, and `paths` such as ["/v1/chat/completions"])");
  if (!std::ranges::all_of(endpoint.rest.paths, [](const std::string& path) { return path.starts_with('/'); }))
    return table.find("paths")->error("each path must start with /");
  return endpoint;
}

Result<void> read_login(const rules::Node& table, AgentDescription& agent) {
  TRY(table.allow_keys({"file", "tokens", "refresh_url", "expires_at", "refreshed_at"}));
  Login& login = agent.login.emplace();
  TRY(table.read("file", login.file));
  TRY(read_texts(table.find("tokens"), login.tokens));
  TRY(table.read("refresh_url", agent.refresh_url));
  TRY(table.read("expires_at", login.expires_at));
  TRY(table.read("refreshed_at", login.refreshed_at));
  if (!includes(agent.settings, login.file) || !login.tokens.contains(std::string(kAccessToken)))
    return table.error(
        "a login needs a `file` that is listed in `settings`, and the place of its `access_token` in `tokens`");
  return {};
}

Result<void> read_hook(const rules::Node& table, AgentDescription& agent) {
  TRY(table.allow_keys({"dialect", "file"}));
  std::vector<std::string_view> dialects;
  for (const hooks::Host host : hooks::kHosts) dialects.push_back(name_of(host));
  TRY(table.read("file", agent.hook_file));
  if (table.find("dialect") == nullptr || agent.hook_file.empty())
    return table.error("a hook needs a `dialect` and a `file`");
  return table.read_choice("dialect", dialects, agent.hook.emplace());
}

}  // namespace

Result<AgentDescription> AgentDescription::parse(std::string name, std::string_view text, const std::string& file) {
  TRY_SET(const rules::Node root, rules::Node::parse(text, file));
  TRY(root.allow_keys({"title", "folder", "settings", "state", "shared", "transcripts", "by_project", "leave_out",
                       "pass", "arguments", "environment", "set", "refused_at_start", "hook", "endpoint", "login"}));
  AgentDescription agent{.name = name, .title = std::move(name)};
  TRY(root.read("title", agent.title));
  TRY(read_places(root, "folder", agent.folder));
  TRY(read_places(root, "settings", agent.settings));
  TRY(read_places(root, "state", agent.state));
  TRY(read_places(root, "shared", agent.shared));
  TRY(read_places(root, "transcripts", agent.transcripts));
  TRY(root.read("by_project", agent.by_project));
  TRY(root.read("leave_out", agent.leave_out));
  TRY(root.read("refused_at_start", agent.refused_at_start));
  TRY(root.read("pass", agent.pass));
  TRY(root.read("arguments", agent.arguments));
  TRY(read_texts(root.find("environment"), agent.environment));
  if (const rules::Node* files = root.find("set")) {
    for (const rules::Node& one : files->children()) {
      if (!one.is_table() || !one.key().ends_with(".json"))
        return one.error(R"(this names a JSON file, as in [set."settings.json"])");
    }
    agent.overrides = files->json();
  }
  if (const rules::Node* hook = root.find("hook")) TRY(read_hook(*hook, agent));
  if (const rules::Node* login = root.find("login")) TRY(read_login(*login, agent));
  for (const rules::Node* table : root.items("endpoint")) {
    TRY_SET(agent.endpoints.emplace_back(), read_endpoint(*table));
  }
  if (agent.folder.empty()) return root.error(R"(name the agent's own `folder`, such as "~/.myagent")");
  return agent;
}

}  // namespace interlock::setup
