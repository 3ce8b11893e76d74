#include "sandbox/git/guest_settings.h"

#include "sandbox/channel/network.h"
#include "sandbox/git/logins.h"

namespace interlock::sandbox::git {
namespace {

constexpr std::string_view kHeldKey = "interlock-held-key";

// These hold no credential and name no program or file of the host's. An alias runs only inside.
constexpr std::string_view kHarmless =
    "user.name user.email user.useconfigonly author.* committer.* alias.* advice.* color.* column.* pretty.* "
    "format.pretty "
    "log.* status.* grep.* blame.date blame.coloring blame.mark* am.* apply.* branch.autosetup* branch.sort checkout.* "
    "clone.* fetch.* pull.* push.default push.autosetupremote push.followtags push.recursesubmodules "
    "push.useforceifincludes "
    "rebase.* rerere.* stash.* submodule.recurse submodule.fetchjobs remote.pushdefault tag.sort versionsort.* i18n.* "
    "help.autocorrect init.defaultbranch init.defaultobjectformat protocol.version http.postbuffer "
    "transfer.fsckobjects "
    "merge.conflictstyle merge.ff merge.log merge.renames merge.renamelimit merge.renormalize merge.autostash "
    "merge.stat "
    "diff.algorithm diff.colormoved* diff.context diff.indentheuristic diff.mnemonicprefix diff.noprefix diff.renames "
    "diff.renamelimit diff.submodule diff.*.xfuncname diff.*.wordregex "
    "core.abbrev core.autocrlf core.commentchar core.eol core.quotepath core.safecrlf core.whitespace core.compression "
    "commit.cleanup commit.status commit.verbose filter.lfs.* url.*.insteadof url.*.pushinsteadof "
    "commit.gpgsign tag.gpgsign tag.forcesignannotated gpg.format gpg.mintrustlevel";

struct CarriedFile {
  const char* setting;
  const char* usual;  // in the user's folder of settings
  const char* inside;
};
constexpr CarriedFile kCarriedFiles[] = {
    {"core.excludesfile", "/git/ignore", "/etc/interlock/gitignore"},
    {"core.attributesfile", "/git/attributes", "/etc/interlock/gitattributes.user"},
    {"commit.template", nullptr, "/etc/interlock/gitmessage"},
    {"gpg.ssh.allowedsignersfile", nullptr, "/etc/interlock/allowed-signers"}};

bool is_harmless(const Setting& setting) {
  // A token is often given as the user of a URL. ssh's user is none.
  for (const std::string& text : {setting.name, setting.value}) {
    if (matches_wildcard("*http*://*@*", lower(text)) || matches_wildcard("*://*:*@*", text)) return false;
  }
  return std::ranges::any_of(split(kHarmless, ' '),
                             [&](std::string_view pattern) { return matches_wildcard(pattern, setting.name); });
}

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted += c == '\n' ? "\\n" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return quoted + '"';
}

std::string entry(std::string_view name, std::string_view value) {
  const size_t first = name.find('.');
  const size_t last = name.rfind('.');
  return fmt::format("[{}{}]\n\t{} = {}\n", name.substr(0, first),
                     first == last ? "" : " " + in_quotes(name.substr(first + 1, last - first - 1)),
                     name.substr(last + 1), in_quotes(value));
}

std::string helper_entries(const Settings& settings, Environment& environment) {
  const std::string folder = kHelperFolder;
  std::string text = entry("core.sshcommand", folder + "/ssh") + entry("ssh.variant", "ssh") +
                     entry("credential.username", kLoginUser) +
                     entry("credential.helper", fmt::format("!echo password={} #", kLoginPlaceholder));
  const std::string key = signing_key(settings);
  if (key.empty()) return text;
  environment.files[kSigningKeyFile] = fmt::format("{}\n{}\n", kHeldKey, key);
  return text + entry("user.signingkey", kHeldKey) + entry("gpg.program", folder + "/gpg") +
         entry("gpg.ssh.program", folder + "/ssh-keygen");
}

}  // namespace

Environment guest_settings(const Settings& settings, const std::string& authority, bool lends_logins) {
  constexpr const char* kSettingsFile = "/etc/interlock/gitconfig";
  constexpr const char* kAuthorityFile = "/etc/interlock/git-authority.pem";
  Environment environment{{{"GIT_CONFIG_SYSTEM", kSettingsFile}}, {{kAuthorityFile, authority}}};
  std::string text;
  for (const Setting& setting : settings.all) {
    if (is_harmless(setting)) text += entry(setting.name, setting.value);
  }
  for (const CarriedFile& file : kCarriedFiles) {
    std::string path = settings.path(settings.value(file.setting));
    if (path.empty() && file.usual != nullptr) path = settings.account.config_folder() + file.usual;
    const std::optional<std::string> content = settings.content(path);
    if (content) environment.files[file.inside] = *content;
    // One in the workspace is there to be read.
    const bool is_in_reach = !path.empty() && (!path.starts_with('/') || settings.is_exposed(path));
    if (content || is_in_reach)
      text += entry(file.setting, content ? file.inside : path.starts_with('/') ? resolve_path(path) : path);
  }
  text += entry("http.proxy", fmt::format("http://{}:{}", kDaemonAddress, kGitProxyPort)) +
          entry("http.sslcainfo", kAuthorityFile);
  if (lends_logins) text += helper_entries(settings, environment);
  environment.files[kSettingsFile] = text + "[include]\n\tpath = /etc/interlock/gitconfig.workspace\n";
  return environment;
}

}  // namespace interlock::sandbox::git
