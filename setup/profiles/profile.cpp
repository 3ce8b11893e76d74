#include "setup/profiles/profile.h"

#include "adapters/hooks/host_config.h"
#include "base/os/process.h"
#include "base/text/path.h"
#include "model/profile/tokens.h"
#include "rules/toml/document.h"
#include "setup/profiles/programs.h"
#include "setup/profiles/user_files.h"

namespace interlock::setup {
namespace {

constexpr size_t kMaxScriptBytes = 1 << 20;
// A request to the daemon has room for twice that.
constexpr size_t kMaxCopiedBytes = 8 << 20;
// What any program in a terminal may look at.
constexpr std::string_view kTerminalVariables = "COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR EDITOR VISUAL TZ";

bool may_hold_secret(std::string_view name) {
  return std::ranges::any_of(split(name, '_'), [](std::string_view word) {
    return is_one_of(word, "KEY TOKEN SECRET PASSWORD PASSPHRASE CREDENTIALS HEADERS");
  });
}

void pass_variables(const AgentDescription& agent, AgentProfile& profile) {
  for (const std::string& entry : own_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    const auto matches = [&](const std::string& pattern) {
      return pattern == name || (matches_wildcard(pattern, name) && !may_hold_secret(name));
    };
    if (contains(entry, '=') && is_utf8(entry) &&
        (is_one_of(name, kTerminalVariables) || std::ranges::any_of(agent.pass, matches)))
      profile.variables[name] = entry.substr(name.size() + 1);
  }
  for (const auto& [name, value] : agent.environment) {
    const std::string_view first = std::string_view(value).substr(0, value.find('/'));
    const std::string rest = value.substr(first.size());
    profile.variables[name] = first == "{folder}"   ? profile.folder + rest
                              : first == "{parent}" ? parent_path(profile.folder) + rest
                                                    : value;
  }
}

// Finds the keys and tokens that the proxy is to hold, and gives each a stand-in.
class KeyKeeper {
 public:
  KeyKeeper(const UserFiles& user, AgentProfile& profile) : user_(user), profile_(profile) {}

  void add_endpoint(const AgentDescription::Endpoint& described, const Json& entry) {
    ModelEndpoint endpoint = described.rest;
    endpoint.url = user_.first(described.url, entry);
    for (const std::string& source : described.keys) {
      for (const UserFiles::Found& key : user_.find(source, entry)) endpoint.keys[hold(key)] = key.value;
    }
    if (!endpoint.url.empty()) profile_.endpoints.push_back(std::move(endpoint));
  }

  void add_login(const AgentDescription& agent) {
    if (!agent.login || !user_.files.contains(agent.login->file)) return;
    const UserFiles::File& file = user_.files.at(agent.login->file);
    for (const auto& [name, place] : agent.login->tokens) {
      const std::string& token = value_at(file.value, place).string();
      if (token.empty()) continue;
      stand_ins_.emplace(token, stand_in_for(name, token));
      if (name != kAccessToken) continue;
      profile_.login = agent.login;
      profile_.login->file = normal_path(file.source);
      profile_.login->refresh_url = user_.first(agent.refresh_url);
    }
  }

  const std::map<std::string, std::string>& stand_ins() const { return stand_ins_; }

 private:
  // Returns the name that it is held under.
  std::string hold(const UserFiles::Found& key) {
    if (!names_.contains(key.value)) {
      std::string name = key.name;
      std::ranges::replace_if(name, std::not_fn(is_alnum), '_');
      const auto is_taken = [&](const auto& held) { return held.second == name; };
      if (std::ranges::any_of(names_, is_taken)) name += fmt::format("_{}", names_.size());
      names_[key.value] = name;
    }
    const std::string stand_in = stand_in_for(names_[key.value], key.value);
    if (key.is_variable) profile_.variables[key.name] = stand_in;
    // A short one in a variable is a local server's, and a word that settings may use for something else.
    constexpr size_t kShortestKey = 16;
    if (!key.is_variable || key.value.size() >= kShortestKey) stand_ins_.emplace(key.value, stand_in);
    // Claude Code notes by its end which key the user has agreed to use.
    constexpr size_t kEnd = 20;
    if (key.value.size() > kEnd)
      stand_ins_.emplace(key.value.substr(key.value.size() - kEnd), stand_in.substr(stand_in.size() - kEnd));
    return names_[key.value];
  }

  const UserFiles& user_;
  AgentProfile& profile_;
  std::map<std::string, std::string> names_;  // by value, as is the next
  std::map<std::string, std::string> stand_ins_;
};

// Returns the names of the state files.
Result<Strings> read_settings(const AgentDescription& agent, const std::string& folder, const AgentStart& start,
                              UserFiles& user) {
  Strings state = agent.state;
  for (const std::string& pattern : agent.settings) TRY(user.add(folder, pattern));
  for (const std::string& pattern : agent.state) {
    TRY_SET(const Strings names, user.add(folder, pattern));
    state.insert(state.end(), names.begin(), names.end());
  }
  for (const std::string& source : agent.by_project) {
    user.erase(source, [&](const std::string& project) {
      return !is_within(project, start.workspace) && !is_within(start.workspace, project);
    });
  }
  for (const std::string& source : agent.leave_out) {
    const size_t last = source.find_last_of(".:");
    user.erase(source.substr(0, last), [&](const std::string& key) { return key == source.substr(last + 1); });
  }
  return state;
}

void add_programs(const AgentDescription& agent, const AgentStart& start, const UserFiles& user,
                  AgentProfile& profile) {
  Needs needs{resolve_path(environment_variable("HOME")), profile.folder, {resolve_path(profile.folder)}};
  for (const auto& [name, file] : user.files) {
    if (!file.value.is_null()) needs.originals.push_back(resolve_path(file.source));
  }
  needs.add_program(start.program);
  for (const std::string& name : agent.shared)
    needs.add_shared(normal_path(name.starts_with('~') ? user.first({name}) : join_path(profile.folder, name)));
  for (const auto& [name, file] : user.files) needs.add_commands(file.value);
  profile.mounts = needs.mounts;
  for (const std::string& script : needs.scripts) {
    if (const Result<std::string> text = read_text_file(script, kMaxScriptBytes); text && !contains(*text, '\0'))
      profile.settings.emplace(script, *text);
  }
}

// The settings within the agent's folder, less any pattern that would take its state too.
Strings replaced_patterns(const AgentDescription& agent, const std::string& folder) {
  Strings patterns;
  for (const std::string& pattern : agent.settings) {
    const std::string_view name = pattern.starts_with('~') ? file_name(pattern) : pattern;
    const auto takes = [&](const std::string& state) { return matches_wildcard(file_name(name), file_name(state)); };
    if (!name.starts_with('/') && std::ranges::none_of(agent.state, takes))
      patterns.push_back(normal_path(join_path(folder, name)));
  }
  return patterns;
}

std::string extra_authorities() {
  std::string all;
  for (const char* name : {"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CODEX_CA_CERTIFICATE"})
    all += read_text_file(environment_variable(name), kMaxScriptBytes).value_or("") + "\n";
  return trim(all).empty() ? "" : all;
}

}  // namespace

Result<std::optional<AgentDescription>> find_description(std::string_view program, const Strings& folders) {
  const std::string name(file_name(program));
  for (const std::string& folder : folders) {
    const std::string path = fmt::format("{}/{}.toml", folder, name);
    if (!exists(path)) continue;
    TRY_SET(const std::string text, read_file(path, rules::kMaxDocumentBytes));
    TRY_SET(AgentDescription agent, AgentDescription::parse(name, text, path));
    return std::optional(std::move(agent));
  }
  for (const rules::EmbeddedFile& file : built_in_profiles()) {
    if (file.name != name) continue;
    TRY_SET(AgentDescription agent, AgentDescription::parse(name, file.text, name + ".toml"));
    return std::optional(std::move(agent));
  }
  return std::optional<AgentDescription>();
}

Result<AgentProfile> profile_for(const AgentDescription& agent, const AgentStart& start) {
  UserFiles user;
  const std::string folder = user.first(agent.folder);
  if (!folder.starts_with('/'))
    return invalid("{} has no folder of its own, since {} gives no absolute path; set HOME or that variable",
                   agent.title, join(agent.folder, " or "));
  AgentProfile profile{.name = agent.name, .has_hook = agent.hook.has_value(), .transcripts = agent.transcripts};
  // As the agent's settings spell it, even if it is a link on the host.
  profile.folder =
      normal_path(join_path(resolve_path(parent_path(normal_path(folder))), file_name(normal_path(folder))));
  TRY_SET(const Strings state, read_settings(agent, profile.folder, start, user));
  pass_variables(agent, profile);
  add_programs(agent, start, user, profile);
  if (agent.hook) {
    const hooks::Options options{*agent.hook, std::string(kHookHome), start.wait_seconds};
    user.merge(agent.hook_file, hooks::host_config(options, std::string(kHookProgram)).entries);
  }
  for (const auto& [name, more] : agent.overrides.members()) user.merge(name, more);

  KeyKeeper keeper(user, profile);
  keeper.add_login(agent);
  for (const AgentDescription::Endpoint& endpoint : agent.endpoints) {
    for (const Json& entry : endpoint.each.empty() ? std::vector<Json>(1) : user.values(endpoint.each + ".*"))
      keeper.add_endpoint(endpoint, entry);
  }
  user.hide(keeper.stand_ins());
  profile.refused_at_start = agent.refused_at_start;
  profile.replaced = replaced_patterns(agent, profile.folder);
  profile.authorities = extra_authorities();

  size_t bytes = 0;
  for (auto& [name, file] : user.files) {
    bytes += file.text.size();
    if (bytes > kMaxCopiedBytes)
      return invalid("{}'s settings come to more than {} MB with {}; make that smaller", agent.title,
                     kMaxCopiedBytes >> 20, file.source);
    const bool is_managed = name.starts_with("/etc/") && parent_path(name) != "/etc";
    auto& kind = is_managed ? profile.managed : includes(state, name) ? profile.state : profile.settings;
    kind[normal_path(join_path(profile.folder, name))] = std::move(file.text);
  }
  return profile;
}

}  // namespace interlock::setup
