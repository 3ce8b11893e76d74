#include "sandbox/git/host_git.h"

#include "sandbox/git/guest_settings.h"

namespace interlock::sandbox::git {

HostGit HostGit::load(uid_t user, const std::string& workspace, bool acts_for_user) {
  HostGit host;
  // Without one, git's TLS fails and says so.
  host.authority = net::make_authority("Interlock, for one sandbox").value_or(net::Identity());
  const Account account{User::last_found(user)};
  if (account.user.has_home) {
    host.settings = Settings::load(account, workspace);
    host.lends_logins = acts_for_user && !workspace.empty();
    host.authorities = trusted_authorities(host.settings);
  }
  if (workspace.empty()) {
    std::erase_if(host.settings.all, [](const Setting& one) { return !is_one_of(one.name, "user.name user.email"); });
  }
  if (host.lends_logins) host.github = github_logins(account);
  for (Credential& login : host.github) login.authorities = host.authorities_for(login.to);
  host.environment = guest_settings(host.settings, host.authority.certificate, host.lends_logins);
  // Without its own settings, gh knows of no host but github.com.
  for (const Credential& login : host.github) {
    const std::string& name = login.to.host.text();
    const auto is_there = [&](const auto& remote) { return remote.first.starts_with(name + "/"); };
    if (host.github.size() == 1 || std::ranges::any_of(host.settings.remotes, is_there))
      host.environment.variables.emplace("GH_HOST", name);
  }
  return host;
}

GitOperation HostGit::operation(GitOperation::Kind kind, std::string repository, bool uses_login) const {
  const auto remote = settings.remotes.find(repository_key(repository));
  GitOperation named{.kind = kind, .repository = std::move(repository), .uses_login = uses_login};
  if (remote != settings.remotes.end()) named.remote = remote->second;
  return named;
}

std::string HostGit::authorities_for(const Endpoint& server) const {
  for (const std::string& key : {server.text(), std::string()}) {
    if (const auto found = authorities.find(key); found != authorities.end()) return found->second;
  }
  return "";
}

}  // namespace interlock::sandbox::git
