#include "engine/tools/user_tools.h"

#include <fcntl.h>

#include "base/os/process.h"
#include "engine/tools/catalog.h"
#include "engine/tools/mirrors.h"
#include "engine/tools/settings_text.h"
#include "rules/evaluate/file_rules.h"

namespace interlock::engine {
namespace {

constexpr size_t kMaxExtraFolders = 30;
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
    if (extra.kind != sandbox::WorkspaceSpec::Kind::cache) query.mounted.push_back(extra.folder);
  }
  query.room = kMaxExtraFolders - std::min(workspace.extra_folders.size(), kMaxExtraFolders);
  return query;
}

}  // namespace

sandbox::Environment UserTools::add_to(sandbox::WorkspaceSpec& workspace, const Context& context, const Call& call,
                                       const Folders& folders) {
  if (call.caller.is_named() || !context.policy->sandbox.image.empty()) return {};
  // The rules are asked from no workspace, so that all sessions can share one watch on each toolchain.
  rules::Places places = folders.places;
  places.workspace = places.cwd = kOwnWorkspace;
  const rules::FileRules rules(context.policy, call.caller.agent, places);
  const std::string rules_name = fmt::format("{} {} on tools", call.caller.agent, context.policy->file_rules_hash);
  const auto is_private = [&](const std::string& folder) {
    const rules::FileRules::Answer answer = rules.about(folder + "/any file at all");
    return answer.data > 0 || answer.hidden || is_within(folder, context.home) || is_within(context.home, folder);
  };

  const ToolQuery query = query_for(workspace, call, folders);
  const ActingAs caller(User::last_found(folders.user));
  const auto known = std::ranges::find_if(searches_, [&](const Search& one) {
    return one.query == query && one.user == folders.user && one.rules == rules_name;
  });
  if (known != searches_.end() && known->disk.is_unchanged()) {
    searches_.splice(searches_.begin(), searches_, known);
  } else {
    if (known != searches_.end()) searches_.erase(known);
    if (searches_.size() == kKeptSearches) searches_.pop_back();
    Search& search = searches_.emplace_front(Search{query, folders.user, rules_name});
    search.found = find_toolchains(search.disk, query, is_private);
    search.found.environment.merge(find_mirrors(search.disk, query));
  }
  for (const Toolchains::Folder& folder : searches_.front().found.folders)
    workspace.extra_folders.push_back(toolchain_spec(folder, workspace, rules, rules_name));
  return searches_.front().found.environment;
}

}  // namespace interlock::engine
