#include "engine/commands/workspace.h"

#include "rules/evaluate/file_rules.h"
#include "sandbox/guard/repository.h"

namespace interlock::engine {

// What the web scores in the default pack.
constexpr int kWorstUntrusted = 80;

sandbox::WorkspaceSpec workspace_spec(const Context& context, const Caller& caller, const Folders& folders) {
  const rules::FileRules rules(context.policy, caller.agent, folders.places);
  const auto policy_for = [rules](const std::string& path) {
    const rules::FileRules::Answer answer = rules.about(path);
    return sandbox::PathPolicy{
        {answer.data, answer.untrusted}, answer.hidden, answer.read_only, answer.runs_later, answer.is_agent_setting};
  };
  sandbox::WorkspaceSpec spec{folders.on_host,
                              folders.user,
                              caller.agent + " " + context.policy->file_rules_hash,
                              policy_for,
                              {rules.highest_data(), kWorstUntrusted},
                              folders.storage};
  spec.kind = sandbox::WorkspaceSpec::Kind::workspace;
  const std::string& workspace = folders.places.workspace;
  const auto add = [&](const std::string& folder, sandbox::WorkspaceSpec::Kind kind, const Strings& kept = {}) {
    // The workspace is mounted on top, and Interlock's home is hidden whatever the rules say.
    const auto policy_for_extra = [policy_for, folder, workspace, kept, home = context.home](const std::string& path) {
      const std::string full = join_path(folder, path);
      if (is_within(full, workspace) || is_within(full, home)) return sandbox::PathPolicy();
      sandbox::PathPolicy policy = policy_for(full);
      policy.read_only = policy.read_only || includes(kept, full + "/.git");
      return policy;
    };
    spec.extra_folders.push_back(
        {folder, spec.user, fmt::format("{} beside {}", spec.rules, workspace), policy_for_extra, spec.worst});
    spec.extra_folders.back().kind = kind;
  };
  for (const std::string& folder : context.policy->sandbox.folders) {
    if (!is_within(folder, workspace)) add(folder, sandbox::WorkspaceSpec::Kind::read_only);
  }
  const ActingAs user(User::last_found(folders.user));
  const std::optional<std::string> git_folder =
      folders.storage ? std::nullopt : sandbox::outside_git_folder({workspace, nullptr});
  if (git_folder && !is_within(*git_folder, context.home) &&
      (!context.granted || is_among(*git_folder, *context.granted))) {
    // A bare repository may hold other worktrees, which are no part of this workspace.
    add(*git_folder, sandbox::WorkspaceSpec::Kind::repository,
        sandbox::live_worktrees({workspace, nullptr}, *git_folder));
  }
  return spec;
}

}  // namespace interlock::engine
