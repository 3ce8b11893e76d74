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
  const auto add = [&](const std::string& folder, sandbox::WorkspaceSpec::Kind kind) {
    // The workspace is mounted on top, and Interlock's home is hidden whatever the rules say.
    const auto policy_for_extra = [policy_for, folder, workspace, home = context.home](const std::string& path) {
      const std::string full = join_path(folder, path);
      return is_within(full, workspace) || is_within(full, home) ? sandbox::PathPolicy() : policy_for(full);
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
      (!context.granted || is_among(*git_folder, *context.granted)))
    add(*git_folder, sandbox::WorkspaceSpec::Kind::repository);
  return spec;
}

}  // namespace interlock::engine
