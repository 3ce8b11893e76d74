#include "setup/profiles/description.h"

#include "base/text/path.h"
#include "base/url/host.h"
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

bool is_place(std::string_view source) {
  const size_t colon = source.find(':');
  const std::string_view file = source.substr(0, colon);
  return colon != source.npos && (file.ends_with(".json") || file.ends_with(".toml") || file.ends_with(".env"));
}

bool is_json_place(std::string_view source) { return contains(source, ".json:"); }
bool is_key_source(std::string_view source) {
  return source.starts_with('$') || source.starts_with(':') || is_place(source);
}
bool is_url_source(std::string_view source) { return is_key_source(source) || has_scheme(source); }
bool is_folder_source(std::string_view source) {
  return source.starts_with('$') || source.starts_with('/') || source.starts_with("~/");
}
bool is_json_name(std::string_view name) {
  return name.ends_with(".json") && !name.starts_with('~') && !contains(fmt::format("/{}", name), "/../");
}

// A source of another form would give nothing, and the agent would fail much later, or get a key as it is.
Result<void> check_form(const rules::Node& table, std::string_view key, bool (*has_form)(std::string_view),
                        std::string_view example) {
  return table.each_string(key, [&](std::string_view text) -> Result<void> {
    if (has_form(text)) return {};
    return invalid("`{}` takes {}", key, example);
  });
}

constexpr std::string_view kUrlForms = R"("https://HOST", "$VARIABLE" or "FILE.json:its.place")";

Result<AgentDescription::Endpoint> read_endpoint(const rules::Node& table) {
  TRY(table.allow_keys({"each", "url", "paths", "keys", "login", "github_login", "shared"}));
  TRY(check_form(table, "each", is_place, R"("FILE.toml:its.table")"));
  TRY(check_form(table, "url", is_url_source, kUrlForms));
  TRY(check_form(table, "keys", is_key_source, R"("$VARIABLE" or "FILE.json:its.place")"));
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
  TRY(check_form(table, "refresh_url", is_url_source, kUrlForms));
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
  dialects.reserve(std::size(hooks::kHosts));
  for (const hooks::Host host : hooks::kHosts) dialects.push_back(name_of(host));
  TRY(check_form(table, "file", is_json_name, "a JSON file, by its name in the agent's folder or its absolute path"));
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
  TRY(check_form(root, "folder", is_folder_source, R"("~/NAME", "$VARIABLE" or an absolute path)"));
  for (const char* key : {"by_project", "leave_out"})
    TRY(check_form(root, key, is_json_place, R"("FILE.json:its.place")"));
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
    constexpr std::string_view kForm = R"(this names a JSON file, as in [set."settings.json"])";
    if (!files->is_table()) return files->error(kForm);
    for (const rules::Node& one : files->children()) {
      if (!one.is_table() || !is_json_name(one.key())) return one.error(kForm);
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
