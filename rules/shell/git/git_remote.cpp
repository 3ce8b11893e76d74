#include "rules/shell/git/git_remote.h"

#include "rules/shell/git/git_files.h"
#include "rules/shell/words/addresses.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxRemotes = 64;

// The server that the user's settings for ssh put in the place of `alias`, as people do to keep two accounts apart.
std::string ssh_host_name(const std::string& alias, const std::string& home) {
  bool applies = false;
  for (const std::string& line : tokens(read_regular(home + "/.ssh/config").value_or(""), "\r\n")) {
    const Strings words = tokens(lower(line), " \t=");
    if (words.size() < 2) continue;
    if (words[0] == "host" || words[0] == "match") applies = words[0] == "host" && includes(words, alias);
    if (applies && words[0] == "hostname") return words[1];
  }
  return alias;
}

class RemoteSettings {
 public:
  // With a `branch`, the settings of other branches are left out.
  RemoteSettings(const std::string& folder, const std::string& home, const std::string& branch = "") : home_(home) {
    const GitConfig config = read_git_config(folder, home);
    certain = config.complete;
    for (size_t i = 0; i < config.settings.size(); ++i) {
      const GitSetting& setting = config.settings[i];
      if (branch.empty() || setting.section != "branch" || setting.subsection == branch)
        add(setting, i < config.of_user);
    }
  }

  // Each address that git may use in the place of this one.
  Strings rewritten(const std::string& address) const {
    Strings all = {address};
    for (const auto& [start, replacement] : rewrites_) {
      if (address.starts_with(start)) add_once(all, replacement + address.substr(start.size()));
    }
    return all;
  }

  std::string repository(const std::string& address) const {
    std::string named = repository_at(address);
    if (named.empty() || address.starts_with("http") || home_.empty()) return named;
    const size_t slash = named.find('/');
    return repository_at(ssh_host_name(named.substr(0, slash), home_), named.substr(slash));
  }

  std::vector<std::pair<std::string, std::string>> addresses;  // a remote's name, and one of its URLs
  Strings defaults = {"origin"};                               // those that a branch may choose
  bool certain = true;
  bool has_other_default = false;  // `gh repo set-default` has named a repository that is no remote

 private:
  // The user's own way of reaching a server is trusted. A repository's may be an agent's doing.
  void add(const GitSetting& setting, bool is_users) {
    const std::string& key = setting.key;
    if (is_users && is_among(key, "sshcommand proxy")) return;
    if (is_users && key.ends_with("insteadof") && rewrites_.size() < kMaxRemotes)
      return rewrites_.push_back({setting.value, setting.subsection});
    if (is_among(key, "*insteadof *proxy sshcommand vcs uploadpack receivepack curloptresolve")) certain = false;
    if (key.ends_with("-resolved") && setting.value != "base") has_other_default = true;
    if (!is_among(key, "url pushurl remote pushremote pushdefault") || is_among(setting.section, "submodule* lfs*"))
      return;
    if (!setting.is_literal || contains(setting.value, ' ') || addresses.size() > kMaxRemotes ||
        defaults.size() > kMaxRemotes ||
        (key.ends_with("url") && (setting.section != "remote" || setting.subsection.empty()))) {
      certain = false;
    } else if (key.ends_with("url")) {
      addresses.emplace_back(setting.subsection, setting.value);
    } else {
      add_once(defaults, setting.value);
    }
  }

  const std::string& home_;
  std::vector<std::pair<std::string, std::string>> rewrites_;
};

// ext:: and its kin run a program of the address's choosing.
std::optional<Destination> address_destination(const Field& address) {
  if (contains(address.text, "::") && !contains(address.text, '['))
    return unknown_destination("a git transport helper");
  if (address.start().starts_with("file://")) return {};
  const bool web = address.known() && is_among(address.text, "http://* https://*") && !contains(address.text, '@');
  return web ? url_destination(address, false) : remote_destination(address, 22);
}

}  // namespace

GitTargets git_targets(const std::optional<Field>& remote, const std::string& folder, const std::string& home,
                       bool may_have_switched) {
  const RemoteSettings settings(folder, home, may_have_switched ? "" : git_current_branch(folder));
  GitTargets targets;
  for (const std::string& name : remote ? Strings{remote->text} : settings.defaults) {
    Strings addresses;
    for (const auto& [owner, address] : settings.addresses) {
      if (owner == name) append(addresses, settings.rewritten(address));
    }
    if (addresses.empty() && (contains(name, ':') || is_among(name, ". .. /* ./* ../*")))
      addresses = settings.rewritten(name);
    if (addresses.empty() || !settings.certain || (remote && !remote->known()))
      return {{unknown_destination(contains(name, ':') ? name : "the git remote " + name)}, {""}};
    for (const std::string& address : addresses) {
      if (const auto destination = address_destination({address})) add_once(targets.destinations, *destination);
      if (address != ".") add_once(targets.repositories, settings.repository(address));
    }
  }
  return targets;
}

Remotes git_remotes(const std::string& folder, const std::string& home) {
  Remotes remotes;
  if (git_shared_folder(folder).empty()) return remotes;
  const RemoteSettings settings(folder, home);
  for (const auto& [name, written] : settings.addresses) {
    for (const std::string& address : settings.rewritten(written))
      add_once(remotes.repositories, settings.repository(address));
    add_once(remotes.default_branches, git_default_branch(folder, name));
  }
  std::erase(remotes.repositories, "");
  std::erase(remotes.default_branches, "");
  return remotes;
}

Strings git_repositories_at(const Strings& addresses, const std::string& home) {
  const RemoteSettings settings("", home);
  Strings repositories;
  for (const std::string& written : addresses) {
    for (const std::string& address : settings.rewritten(written)) repositories.push_back(settings.repository(address));
  }
  sort_unique(repositories);
  std::erase(repositories, "");
  return repositories;
}

Strings usual_repositories(const std::string& folder, const std::string& home) {
  const RemoteSettings settings(folder, home);
  if (!settings.certain || settings.has_other_default) return {};
  Strings repositories;
  for (const auto& [name, written] : settings.addresses) {
    for (const std::string& address : settings.rewritten(written)) {
      if (address_destination({address})) add_once(repositories, settings.repository(address));
    }
  }
  return repositories;
}

}  // namespace interlock::rules::shell
