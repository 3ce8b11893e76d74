// Uses the user's own keys and logins on the host. All but `signing_key` and `ssh_command` may wait, and are not for
// the loop's thread.
#pragma once

#include "sandbox/git/requests.h"
#include "sandbox/git/settings.h"
#include "sandbox/interface/credential.h"

namespace interlock::sandbox::git {

// "USER:PASSWORD", from the user's credential helpers. `user` may be empty.
Result<std::string> login_for(const Settings& settings, const Url& repository, const std::string& user);

// The authorities that the user's `sslCAInfo` names, in PEM: by host and port, and under "" for any other.
std::map<std::string, std::string> trusted_authorities(const Settings& settings);

// gh's login on each of its hosts, for that host's API.
Credentials github_logins(const Account& account);

// The one that the user's own settings name, if any.
std::string signing_key(const Settings& settings);
// `format` is "openpgp" or "ssh". The output is as git expects it of gpg or ssh-keygen.
Result<Account::Output> sign(const Settings& settings, const std::string& format, std::string_view object);

// Where the user's settings for ssh lead a request.
struct SshTarget {
  Endpoint server;
  std::string known_as;     // in known_hosts
  bool is_proxied = false;  // by a jump host or a command, which then looks the name up
  Strings options;          // of the user's own
  Strings identity;         // the options that say who logs in, and with which keys
};

// It looks no name up.
Result<SshTarget> ssh_target(const Settings& settings, const SshRequest& request);
// `address` is the checked one to connect to, if there is one.
Strings ssh_command(const SshRequest& request, const SshTarget& target, const std::optional<Endpoint>& address);

}  // namespace interlock::sandbox::git
