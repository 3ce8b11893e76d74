// Where git would connect, read from its configuration files.
#include "rules/shell/git/git_files.h"
#include "rules/shell/words/addresses.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxRemotes = 64;

struct Remotes {
  std::vector<std::pair<std::string, std::string>> addresses;  // a remote's name, and one of its URLs
  Strings defaults = {"origin"};                               // those that a branch may choose
  bool certain = true;

  void add(const GitSetting& setting) {
    const std::string& key = setting.key;
    if (is_among(key, "*insteadof *proxy sshcommand vcs uploadpack receivepack curloptresolve worktreeconfig"))
      certain = false;
    if (!is_among(key, "url pushurl remote pushremote pushdefault") || is_among(setting.section, "submodule* lfs*"))
      return;
    if (!setting.is_literal || contains(setting.value, ' ') || addresses.size() + defaults.size() > kMaxRemotes)
      certain = false;
    if (!certain) return;
    if (!key.ends_with("url")) return add_once(defaults, setting.value);
    certain = setting.section == "remote" && !setting.subsection.empty();
    addresses.emplace_back(setting.subsection, setting.value);
  }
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

std::vector<Destination> git_destinations(const std::optional<Field>& remote, const std::string& folder,
                                          const std::string& home) {
  const GitConfig config = read_git_config(folder, home);
  Remotes remotes{.certain = config.complete};
  for (const GitSetting& setting : config.settings) remotes.add(setting);

  std::vector<Destination> destinations;
  for (const std::string& name : remote ? Strings{remote->text} : remotes.defaults) {
    Strings addresses;
    for (const auto& [owner, address] : remotes.addresses) {
      if (owner == name) addresses.push_back(address);
    }
    if (addresses.empty() && (contains(name, ':') || is_among(name, ". .. /* ./* ../*"))) addresses.push_back(name);
    if (addresses.empty() || !remotes.certain || (remote && !remote->known())) {
      return {unknown_destination(contains(name, ':') ? name : "the git remote " + name)};
    }
    for (const std::string& address : addresses) {
      if (const auto destination = address_destination({address})) add_once(destinations, *destination);
    }
  }
  return destinations;
}

}  // namespace interlock::rules::shell
