#include "engine/tools/agent_places.h"

#include <fcntl.h>

#include "base/crypto/crypto.h"
#include "base/os/process.h"
#include "base/os/user.h"
#include "base/text/glob.h"
#include "rules/secrets/detect.h"
#include "sandbox/channel/provision.h"

namespace interlock::engine {
namespace {

using sandbox::WorkspaceSpec;

constexpr size_t kMaxHistoryNames = 100'000;

// Through a link, the workspace would have the user's real login, and settings that take effect outside.
Result<void> check_apart(const AgentProfile& profile, const Folders& folders) {
  const ActingAs caller(User::last_found(folders.user));
  Strings own = {profile.folder, resolve_path(profile.folder)};
  if (profile.login) own.push_back(resolve_path(profile.login->file));
  for (const std::string& path : own) {
    if (is_within(folders.on_host, path) || is_within(path, folders.on_host))
      return invalid("the workspace must lie apart from the agent's own {}; start it in another folder", path);
  }
  return {};
}

// Such a file is one that the user has deleted since the last start, or that an earlier conversation planted.
void remove_stale_settings(const AgentProfile& profile, const std::string& history) {
  for (const std::string& pattern : profile.replaced) {
    const std::string above = parent_path(pattern);
    if (!is_within(above, profile.folder)) continue;
    const Fd folder = open_without_links(history + above.substr(profile.folder.size()), O_PATH | O_DIRECTORY);
    if (!folder) continue;
    for (const std::string& name : list_folder(fmt::format("/proc/self/fd/{}", folder.get()), kMaxHistoryNames)) {
      if (matches_wildcard(file_name(pattern), name) && !profile.settings.contains(join_path(above, name)))
        ::unlinkat(folder.get(), name.c_str(), 0);
    }
  }
}

// The agent's copy of a settings file is private if it still has a secret, such as an MCP server's token.
Strings settings_with_secrets(const AgentProfile& profile) {
  Strings paths;
  for (const auto* files : {&profile.settings, &profile.state}) {
    for (const auto& [path, content] : *files) {
      if (!is_within(path, profile.folder) || rules::find_secrets(content).empty()) continue;
      paths.push_back(sandbox::beneath(profile.folder, path));
      paths.push_back(paths.back() + std::string(sandbox::kGivenEnding));
    }
  }
  return paths;
}

WorkspaceSpec history_spec(const AgentProfile& profile, const std::string& folder, const WorkspaceSpec& workspace) {
  const Strings secret = settings_with_secrets(profile);
  std::vector<Strings> transcripts;
  for (const std::string& pattern : profile.transcripts) {
    const std::vector<std::string_view> parts = split(pattern, '/');
    transcripts.emplace_back(parts.begin(), parts.end());
  }
  const auto policy_for = [secret, transcripts](const std::string& path) {
    sandbox::PathPolicy policy{{includes(secret, path) ? rules::kCredentialLevel : 0, 0}};
    policy.is_transcript =
        std::ranges::any_of(transcripts, [&](const Strings& one) { return matches_glob(one, path); });
    return policy;
  };
  const std::string rules = Json(Json::Array{secret, profile.transcripts}).dump();
  WorkspaceSpec spec{folder, workspace.user, rules, policy_for, workspace.worst};
  spec.kind = WorkspaceSpec::Kind::cache;
  spec.is_history = true;
  spec.mount_point = profile.folder;
  return spec;
}

// For the hook. It is mounted where the profile expects it, wherever Interlock is installed.
WorkspaceSpec programs_spec(const WorkspaceSpec& workspace) {
  WorkspaceSpec spec{programs_folder(), workspace.user, "programs",
                     [](const std::string&) { return sandbox::PathPolicy(); }, workspace.worst};
  spec.mount_point = parent_path(kHookProgram);
  spec.skips = [](const std::string& path) { return !path.empty(); };
  return spec;
}

}  // namespace

Result<void> add_agent(sandbox::Command& command, WorkspaceSpec& workspace, LastingHomes& homes,
                       const Context& /*context*/, const Call& call, const Judgement& judgement) {
  command.agent = call.execution->agent;
  if (!command.agent) return {};
  const AgentProfile& profile = command.agent->profile;
  const Folders& folders = judgement.folders;
  sandbox::Environment& inside = command.tools;
  inside = {.variables = profile.variables, .settings = profile.settings, .state = profile.state};
  inside.sealed.emplace(kHookHome);
  for (const auto& [path, content] : profile.managed) {
    inside.settings[path] = content;
    inside.sealed.insert(path.substr(0, path.find('/', std::strlen("/etc/"))));
  }
  workspace.extra_folders.push_back(programs_spec(workspace));
  // The user's own settings name it by its path outside.
  inside.links.emplace(sibling_program("interlock"), kHookProgram);

  if (!profile.folder.empty()) {
    TRY(check_apart(profile, folders));
    TRY_SET(const std::string history, homes.history_of(profile.name, call.caller, folders));
    remove_stale_settings(profile, history);
    workspace.extra_folders.push_back(history_spec(profile, history, workspace));
    // Where the hook notes which conversations there have been.
    inside.links.emplace(folders.places.home + "/.interlock", profile.folder);
  }
  return {};
}

}  // namespace interlock::engine
