#include "sandbox/git/logins.h"

#include <pwd.h>

#include <array>

#include "base/text/percent.h"

namespace interlock::sandbox::git {
namespace {

constexpr Millis kLookUpLimit = 5 * kSecond;
// A keyring or an agent may ask the user first.
constexpr Millis kUnlockLimit = kMinute;
constexpr size_t kMaxGitHubHosts = 8;

// Of the first line that starts with `name`.
std::string value_after(std::string_view name, std::string_view lines) {
  for (const std::string_view line : split(lines, '\n')) {
    if (line.starts_with(name)) return std::string(line.substr(name.size()));
  }
  return "";
}

bool is_printable_ascii(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// ssh does not heed $HOME.
bool is_home_that_ssh_uses(const User& user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 << 10> buffer;
  ::getpwuid_r(user.uid, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr && resolve_path(found->pw_dir) == user.home;
}

// Those of a core.sshCommand such as `ssh -i ~/.ssh/work`.
Result<Strings> own_ssh_options(const Settings& settings) {
  std::string command = settings.value("core.sshcommand");
  std::erase_if(command, [](char c) { return c == '"' || c == '\''; });
  Strings words;
  for (const std::string_view word : split(command, ' ')) {
    if (!word.empty())
      words.push_back(settings.path(word.starts_with("$HOME/") ? "~" + std::string(word.substr(5)) : word));
  }
  bool is_plain = words.empty() || (words.size() % 2 == 1 && (words[0] == "ssh" || words[0].ends_with("/ssh")));
  for (size_t at = 1; at < words.size(); at += 2) is_plain = is_plain && is_one_of(words[at], "-i -o -F");
  if (!is_plain)
    return invalid("core.sshCommand can be followed only as ssh with -i, -o and -F; move the rest to ~/.ssh/config");
  if (!words.empty()) words.erase(words.begin());

  const auto given = std::ranges::find(words, "-F");
  const std::string file = given != words.end() ? *(given + 1) : settings.account.user.home + "/.ssh/config";
  if (settings.is_exposed(file))
    return invalid(
        "{} can name programs and a sandbox could change it, so ssh is not run; keep it outside the workspace", file);
  if (given == words.end() && exists(file) && !is_home_that_ssh_uses(settings.account.user))
    words.insert(words.end(), {"-F", file});
  return words;
}

// For each option ssh keeps the first value that it meets, so `first` and those here override the user's.
Strings ssh_arguments(const SshRequest& request, const Strings& first, const Strings& own) {
  Strings argv = {"ssh", "-T", "-a", "-x"};
  for (const char* option :
       {"BatchMode=yes", "ClearAllForwardings=yes", "Tunnel=no", "GSSAPIDelegateCredentials=no",
        "PermitLocalCommand=no", "RemoteCommand=none", "ControlPath=none", "CanonicalizeHostname=no", "CheckHostIP=no",
        "UpdateHostKeys=no", "ConnectTimeout=30", "SendEnv=GIT_PROTOCOL"}) {
    argv.push_back(fmt::format("-o{}", option));
  }
  argv.insert(argv.end(), first.begin(), first.end());
  if (!request.port.empty()) argv.push_back("-oPort=" + request.port);
  if (!request.user.empty()) argv.push_back("-oUser=" + request.user);
  argv.insert(argv.end(), own.begin(), own.end());
  argv.insert(argv.end(), {"--", request.host});
  return argv;
}

std::string without_brackets(std::string host) {
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  return host;
}

// "USER:PASSWORD", or nothing. Git is given the settings whose names match, and reads no others.
Result<std::string> ask_helpers(const Settings& settings, std::string_view names, const std::string& question) {
  Strings variables = {"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0",
                       "GCM_INTERACTIVE=never", "GCM_AUTODETECT_TIMEOUT=-1"};
  size_t count = 0;
  for (const Setting& setting : settings.all) {
    if (!matches_wildcard(names, setting.name) || setting.is_exposed) continue;
    variables.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, setting.name));
    variables.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count++, setting.value));
  }
  variables.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
  TRY_SET(const Account::Output answer,
          settings.account.run({"git", "credential", "fill"}, question, kUnlockLimit, variables));
  const std::string password = value_after("password=", answer.out);
  return answer.code == 0 && is_printable_ascii(password) ? value_after("username=", answer.out) + ":" + password : "";
}

}  // namespace

Result<std::string> login_for(const Settings& settings, const Url& repository, const std::string& user) {
  const std::string host =
      repository.endpoint.port == usual_port("https") ? repository.endpoint.host.text() : repository.endpoint.text();
  const std::string path = percent_decoded(repository.target.substr(std::min<size_t>(1, repository.target.size())));
  // A line's end in either could name another host to the helper.
  if (!is_printable_ascii(user + "/" + path)) return invalid("a login is looked up only for a name and path in ASCII");
  const auto question = [&](std::string_view server) {
    return fmt::format("protocol=https\nhost={}\npath={}\n{}\n", server, path,
                       user.empty() ? "" : "username=" + user + "\n");
  };
  TRY_SET(std::string login, ask_helpers(settings, "credential.*", question(host)));
  if (login.empty())
    return invalid("git on the host has no login for {}; fetch from it there once, with a credential helper set", host);
  // The sandbox chooses the server, so a helper that answers for any would hand the login to one of its own.
  TRY_SET(const std::string strangers, ask_helpers(settings, "credential.*", question("interlock.invalid")));
  if (strangers.empty()) return login;
  TRY_SET(login, ask_helpers(settings, "credential.*.*", question(host)));
  if (!login.empty()) return login;
  return invalid(
      "the user's credential helper gives a login to any server, so it is not asked for {0}; if the login is for that, "
      "move the helper under [credential \"https://{0}\"]",
      host);
}

std::map<std::string, std::string> trusted_authorities(const Settings& settings) {
  std::map<std::string, std::string> found;
  const auto add = [&](const std::string& server, const std::string& file) {
    // It is parsed when a connection needs it, since a system's whole bundle takes 30 ms.
    std::string pem = settings.content(settings.path(file)).value_or("");
    if (!pem.empty()) found[server] = std::move(pem);
  };
  for (const Setting& setting : settings.all) {
    if (setting.is_exposed) continue;
    if (setting.name == "http.sslcainfo") add("", setting.value);
    if (!matches_wildcard("http.*.sslcainfo", setting.name)) continue;
    if (const Result<Url> url = Url::parse(setting.name.substr(5, setting.name.rfind('.') - 5)))
      add(url->endpoint.text(), setting.value);
  }
  if (const std::string file = settings.account.variable("GIT_SSL_CAINFO"); !file.empty()) add("", file);
  return found;
}

Credentials github_logins(const Account& account) {
  const std::string folder = account.variable("GH_CONFIG_DIR");
  const std::string hosts = Settings{account}
                                .content((folder.empty() ? account.config_folder() + "/gh" : folder) + "/hosts.yml")
                                .value_or("");
  Credentials logins;
  size_t asked = 0;
  for (const std::string_view line : split(hosts, '\n')) {
    const Result<Host> host = Host::parse(line.substr(0, line.find(':')));
    if (!host || !contains(line, ':') || ++asked > kMaxGitHubHosts) continue;
    const Result<Account::Output> answer =
        account.run({"gh", "auth", "token", "--hostname", host->text()}, "", kLookUpLimit, {"GH_NO_UPDATE_NOTIFIER=1"});
    const std::string token(answer && answer->code == 0 ? trim(answer->out) : "");
    // GitHub hosts these itself, with the API under a name of its own.
    const bool is_hosted = host->text() == "github.com" || host->text().ends_with(".ghe.com");
    for (const char* prefix : is_hosted ? std::vector{"api.", "uploads."} : std::vector{""}) {
      const Result<Endpoint> to = Endpoint::parse(prefix + host->text(), usual_port("https"));
      if (to && is_printable_ascii(token))
        logins.push_back({is_hosted ? "GH_TOKEN" : "GH_ENTERPRISE_TOKEN", token, *to, {"authorization"}});
    }
  }
  return logins;
}

std::string signing_key(const Settings& settings) {
  std::string key = settings.path(settings.value("user.signingkey"));
  // gpg then picks the key by the user's name.
  if (key.empty() && settings.value("gpg.format") != "ssh" && !settings.value("user.email").empty() &&
      (settings.is_on("commit.gpgsign") || settings.is_on("tag.gpgsign"))) {
    key = fmt::format("{} <{}>", settings.value("user.name"), settings.value("user.email"));
  }
  return key;
}

Result<Account::Output> sign(const Settings& settings, const std::string& format, std::string_view object) {
  const Account& account = settings.account;
  std::string key = signing_key(settings);
  const std::string chosen = settings.value("gpg.format");
  if (key.empty() || format != (chosen.empty() ? "openpgp" : chosen))
    return invalid("the user's own settings for git name no signing key of this format");
  if (format != "ssh")
    return account.run({"gpg", "--batch", "--status-fd=2", "-bsa", "--local-user=" + key}, object, kUnlockLimit);
  const auto sign_with = [&](const std::string& file) {
    return account.run({"ssh-keygen", "-Y", "sign", "-n", "git", "-f", file}, object, kUnlockLimit);
  };
  if (!key.starts_with("key::") && !key.starts_with("ssh-")) {
    if (settings.is_exposed(key))
      return invalid("a sandbox could replace the signing key's file; keep it outside the workspace");
    return sign_with(key);
  }
  // It is a public key, whose other half is in the agent.
  std::optional<ActingAs> caller(std::in_place, account.user);
  TRY_SET(const std::string folder, make_scratch_folder("interlock-key-"));
  const Result<void> written = write_file(folder + "/key.pub", key.substr(key.starts_with("key::") ? 5 : 0) + "\n");
  caller.reset();
  Result<Account::Output> output = written ? sign_with(folder + "/key.pub") : Failure(written.error());
  caller.emplace(account.user);
  remove_tree(folder);
  return output;
}

Result<SshTarget> ssh_target(const Settings& settings, const SshRequest& request) {
  SshTarget target;
  TRY_SET(target.options, own_ssh_options(settings));
  TRY_SET(const Account::Output said,
          settings.account.run(ssh_arguments(request, {"-G"}, target.options), "", kLookUpLimit));
  const std::string name = value_after("hostname ", said.out);
  const std::string port = value_after("port ", said.out);
  if (said.code != 0)
    return invalid("ssh on the host cannot read its settings; `ssh -G {}` there says why", request.host);
  TRY_SET(const Host host, Host::parse(name));
  target.server = {host, static_cast<uint16_t>(parse_count(port).value_or(0))};
  target.known_as = value_after("hostkeyalias ", said.out);
  if (target.known_as.empty()) target.known_as = port == "22" ? name : fmt::format("[{}]:{}", name, port);
  target.is_proxied = !value_after("proxyjump ", said.out).empty() || !value_after("proxycommand ", said.out).empty();
  // Once it is given an address, ssh would match `Match host` with that and put it for %h.
  for (const std::string_view line : split(said.out, '\n')) {
    const std::string_view option = line.substr(0, line.find(' '));
    if (option == line || !is_one_of(option, "user identityfile identitiesonly identityagent certificatefile"))
      continue;
    std::string value(line.substr(option.size() + 1));
    if (const size_t at = value.find("%h"); at != value.npos) value.replace(at, 2, name);
    target.identity.push_back(fmt::format("-o{}=\"{}\"", option, value));
  }
  return target;
}

Strings ssh_command(const SshRequest& request, const SshTarget& target, const std::optional<Endpoint>& address) {
  Strings pinned;
  if (address) {
    pinned = {"-oHostName=" + without_brackets(address->host.text()), fmt::format("-oPort={}", address->port),
              "-oHostKeyAlias=" + target.known_as, "-oProxyCommand=none"};
    pinned.insert(pinned.end(), target.identity.begin(), target.identity.end());
  }
  Strings argv = ssh_arguments(request, pinned, target.options);
  argv.push_back(
      fmt::format("git-{}-pack '{}'", request.kind == GitOperation::Kind::push ? "receive" : "upload", request.path));
  return argv;
}

}  // namespace interlock::sandbox::git
