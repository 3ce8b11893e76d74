#include "engine/tools/user_tools.h"

#include <fcntl.h>

#include "base/os/diagnostics.h"
#include "base/os/process.h"
#include "engine/tools/catalog.h"
#include "engine/tools/mirrors.h"
#include "engine/tools/settings_text.h"
#include "rules/evaluate/file_rules.h"

namespace interlock::engine {
namespace {

constexpr size_t kMaxExtraFolders = 30;
constexpr size_t kMaxAgentFolders = 22;  // of those, so that toolchains have room
constexpr size_t kKeptSearches = 16;

// Maven does not start if its own settings are empty, so they cannot be hidden as other such files are.
bool has_maven_password(const std::string& path) {
  const Fd file = open_without_links(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  const std::string text = file ? read_all(file.get(), 1 << 20, path).value_or("") : "";
  return !keep_settings(text, SettingsForm::xml, "*/password */passphrase */httpHeaders/*").empty();
}

sandbox::WorkspaceSpec toolchain_spec(const Toolchains::Folder& folder, const sandbox::WorkspaceSpec& workspace,
                                      const rules::FileRules& rules, const std::string& rules_name) {
  const auto policy_for = [rules, top = folder.path](const std::string& path) {
    const std::string full = join_path(top, path);
    const rules::FileRules::Answer answer = rules.about(full);
    sandbox::PathPolicy policy{{answer.data, answer.untrusted}, answer.hidden || is_credential_file(file_name(full))};
    if (full.ends_with("/conf/settings.xml") && has_maven_password(full))
      policy.labels.add({rules::kCredentialLevel, 0});
    return policy;
  };
  sandbox::WorkspaceSpec spec{folder.path, workspace.user, rules_name, policy_for, workspace.worst};
  spec.skips = [is_known = folder.is_known](const std::string& path) {
    return is_installed_tree(file_name(path), is_known);
  };
  return spec;
}

ToolQuery query_for(const sandbox::WorkspaceSpec& workspace, const Call& call, const Folders& folders) {
  static const ToolVariables own = tool_variables(own_environment());
  const std::optional<ToolVariables>& given = call.execution->environment;
  ToolQuery query{folders.places.home, folders.places.workspace};
  query.variables = given ? *given : folders.user == ::geteuid() ? own : ToolVariables();
  query.is_from_shell = given && given->contains("PATH");
  for (const sandbox::WorkspaceSpec& extra : workspace.extra_folders) {
    if (extra.kind != sandbox::WorkspaceSpec::Kind::cache) query.mounted.push_back(extra.seen_at());
  }
  query.room = kMaxExtraFolders - std::min(workspace.extra_folders.size(), kMaxExtraFolders);
  return query;
}

// They are asked from no workspace, so that all sessions can share one watch on each toolchain.
struct ToolRules {
  rules::FileRules rules;
  std::string name;
  std::string interlock_home;

  static ToolRules of(const Context& context, const Caller& caller, rules::Places places) {
    places.workspace = places.cwd = kOwnWorkspace;
    return {{context.policy, caller.agent, places},
            fmt::format("{} {} on tools", caller.agent, context.policy->file_rules_hash),
            context.home};
  }

  bool is_private(const std::string& folder) const {
    const rules::FileRules::Answer answer = rules.about(folder + "/any file at all");
    return answer.data > 0 || answer.hidden || is_within(folder, interlock_home) || is_within(interlock_home, folder);
  }
};

// Those of a confined agent's program, skills and MCP servers. They are shown as a toolchain's are.
std::vector<sandbox::WorkspaceSpec> agent_folders(const Call& call, const Folders& folders,
                                                  const sandbox::WorkspaceSpec& workspace, const ToolRules& tools) {
  std::vector<sandbox::WorkspaceSpec> specs;
  for (const std::string& path : call.execution->agent ? call.execution->agent->profile.mounts : Strings()) {
    const std::string real = resolve_path(path);
    if (is_within(path, folders.on_host) || !is_folder(real)) continue;
    if (is_within(folders.places.home, real) || tools.is_private(real) ||
        workspace.extra_folders.size() + specs.size() >= kMaxAgentFolders) {
      diagnose(Severity::warning, "profile",
               fmt::format("an agent's settings lead to {}, which is private or one folder too many, and is not shown; "
                           "`folders` under [sandbox] can show it",
                           printable(real)));
      continue;
    }
    specs.push_back(toolchain_spec({real, false}, workspace, tools.rules, tools.name));
    if (real != path) specs.back().mount_point = path;
  }
  return specs;
}

}  // namespace

sandbox::Environment UserTools::add_to(sandbox::WorkspaceSpec& workspace, const Context& context, const Call& call,
                                       const Folders& folders) {
  if (call.caller.is_named() || (!context.policy->sandbox.image.empty() && !call.execution->agent)) return {};
  const ToolRules tools = ToolRules::of(context, call.caller, folders.places);
  const ActingAs caller(User::last_found(folders.user));
  const size_t given = workspace.extra_folders.size();
  rules::append(workspace.extra_folders, agent_folders(call, folders, workspace, tools));
  if (!context.policy->sandbox.image.empty()) return {};
  const ToolQuery query = query_for(workspace, call, folders);
  const auto known = std::ranges::find_if(searches_, [&](const Search& one) {
    return one.query == query && one.user == folders.user && one.rules == tools.name;
  });
  if (known != searches_.end() && known->disk.is_unchanged()) {
    searches_.splice(searches_.begin(), searches_, known);
  } else {
    if (known != searches_.end()) searches_.erase(known);
    if (searches_.size() == kKeptSearches) searches_.pop_back();
    Search& search = searches_.emplace_front(Search{query, folders.user, tools.name});
    search.found = find_toolchains(search.disk, query, std::bind_front(&ToolRules::is_private, &tools));
    search.found.environment.merge(find_mirrors(search.disk, query));
  }
  const std::vector<Toolchains::Folder>& found = searches_.front().found.folders;
  // One of the agent's that lies in a toolchain would cover its writable layers.
  const auto is_in_toolchain = [&](const sandbox::WorkspaceSpec& spec) {
    return std::ranges::any_of(found, [&](const auto& one) { return is_within(spec.seen_at(), one.path); });
  };
  std::vector<sandbox::WorkspaceSpec>& extra = workspace.extra_folders;
  extra.erase(std::remove_if(extra.begin() + static_cast<ptrdiff_t>(given), extra.end(), is_in_toolchain), extra.end());
  for (const Toolchains::Folder& folder : found)
    workspace.extra_folders.push_back(toolchain_spec(folder, workspace, tools.rules, tools.name));
  return searches_.front().found.environment;
}

}  // namespace interlock::engine
