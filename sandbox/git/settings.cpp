#include "sandbox/git/settings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

#include "base/text/git_config.h"
#include "base/text/glob.h"
#include "base/text/path.h"
#include "sandbox/git/requests.h"

namespace interlock::sandbox::git {
namespace {

constexpr size_t kMaxFileBytes = 1 << 20;
constexpr int kMaxIncludeDepth = 10;  // as in git
constexpr int kMaxFiles = 64;
constexpr int kMaxLinks = 40;
constexpr size_t kMaxRemotes = 1000;

std::optional<std::string> text_of(const User& user, const std::string& path) {
  const ActingAs caller(user);
  const Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Result<std::string> text = read_all(file.get(), kMaxFileBytes, path);
  return text && !contains(*text, '\0') ? std::optional(std::move(*text)) : std::nullopt;
}

struct Repository {
  std::string folder;  // git's own, for this worktree
  std::string common;
  std::string branch;
  std::vector<GitSetting> addresses;

  static Repository around(const User& user, const std::string& workspace) {
    const auto line_of = [&](const std::string& path) { return std::string(trim(text_of(user, path).value_or(""))); };
    std::string top = workspace;
    while (top.size() > 1 && !exists(top + "/.git")) top = parent_path(top);
    if (top.size() <= 1) return {};
    constexpr std::string_view kPointer = "gitdir: ";
    constexpr std::string_view kOnBranch = "ref: refs/heads/";
    const std::string pointer = line_of(top + "/.git");
    Repository found{
        resolve_path(join_path(top, pointer.starts_with(kPointer) ? pointer.substr(kPointer.size()) : ".git"))};
    found.common = resolve_path(join_path(found.folder, line_of(found.folder + "/commondir")));
    if (const std::string head = line_of(found.folder + "/HEAD"); head.starts_with(kOnBranch))
      found.branch = head.substr(kOnBranch.size());
    found.addresses = parse_git_config(line_of(found.common + "/config"));
    std::erase_if(found.addresses, [](const GitSetting& one) {
      return !is_one_of(one.section, "remote submodule") || !is_one_of(one.key, "url pushurl");
    });
    found.addresses.resize(std::min(found.addresses.size(), kMaxRemotes));
    return found;
  }
};

// One that ends in a slash stands for all beneath it.
bool matches_git_pattern(std::string_view pattern, std::string_view text) {
  const auto parts_of = [](std::string_view path) {
    Strings parts;
    for (const std::string_view part : split(path, '/')) {
      if (!part.empty()) parts.emplace_back(part);
    }
    return parts;
  };
  Strings parts = parts_of(pattern);
  if (pattern.ends_with('/')) parts.emplace_back("**");
  return !text.empty() && matches_glob(parts, join(parts_of(text), "/"));
}

class Loader {
 public:
  Loader(Settings& settings, const Repository& repository) : settings_(settings), repository_(repository) {}

  void read(const std::string& file, int depth, bool is_exposed) {
    if (depth > kMaxIncludeDepth || ++files_ > kMaxFiles) return;
    const std::optional<std::string> text = text_of(settings_.account.user, file);
    if (!text) return;
    is_exposed = is_exposed || settings_.is_exposed(file);
    // Only git itself knows all of its quoting.
    const Result<Account::Output> listed =
        settings_.account.run({"git", "config", "--file=-", "--no-includes", "--list", "--null"}, *text, 20 * kSecond,
                              {"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null"});
    if (!listed) return;
    for (const std::string_view entry : split(listed->out, '\0')) {
      const size_t end = entry.find('\n');
      Setting setting{std::string(entry.substr(0, end)),
                      end == entry.npos ? "true" : std::string(entry.substr(end + 1)), is_exposed};
      if (is_included(setting.name, file))
        read(join_path(parent_path(file), settings_.path(setting.value)), depth + 1, is_exposed);
      if (!entry.empty()) settings_.all.push_back(std::move(setting));
    }
  }

 private:
  bool is_included(std::string_view name, const std::string& file) const {
    if (!matches_wildcard("includeif.*:*.path", name)) return name == "include.path";
    const size_t colon = name.find(':');
    const std::string_view kind = name.substr(0, colon).substr(name.find('.') + 1);
    std::string pattern(name.substr(colon + 1, name.rfind('.') - colon - 1));
    if (kind == "onbranch") return matches_git_pattern(pattern, repository_.branch);
    if (constexpr std::string_view kRemote = "remote.*.url:"; kind == "hasconfig" && pattern.starts_with(kRemote)) {
      return std::ranges::any_of(repository_.addresses, [&](const GitSetting& one) {
        return one.section == "remote" && one.key == "url" &&
               matches_git_pattern(pattern.substr(kRemote.size()), one.value);
      });
    }
    pattern = pattern.starts_with("./") ? parent_path(resolve_path(file)) + pattern.substr(1) : settings_.path(pattern);
    if (!pattern.starts_with('/')) pattern = "**/" + pattern;
    if (kind == "gitdir/i") return matches_git_pattern(lower(pattern), lower(repository_.folder));
    return kind == "gitdir" && matches_git_pattern(pattern, repository_.folder);
  }

  Settings& settings_;
  const Repository& repository_;
  int files_ = 0;
};

void add_remote(const GitSetting& remote, Settings& settings) {
  const std::string name = remote.section == "remote" ? remote.subsection : std::string(GitOperation::kSubmodule);
  const auto add = [&](const std::string& address) { settings.remotes.emplace(repository_key(address), name); };
  add(remote.value);
  for (const Setting& rule : settings.all) {
    if (matches_wildcard("url.*.*insteadof", rule.name) && remote.value.starts_with(rule.value))
      add(rule.name.substr(4, rule.name.rfind('.') - 4) + remote.value.substr(rule.value.size()));
  }
}

}  // namespace

Settings Settings::load(const Account& account, const std::string& workspace) {
  const Repository repository = Repository::around(account.user, workspace);
  Settings settings{account, {workspace, repository.folder, repository.common}};
  const std::string system = account.variable("GIT_CONFIG_SYSTEM");
  const std::string global = account.variable("GIT_CONFIG_GLOBAL");
  Strings files = {account.config_folder() + "/git/config", account.user.home + "/.gitconfig"};
  if (!global.empty()) files = {global};
  if (account.variable("GIT_CONFIG_NOSYSTEM").empty())
    files.insert(files.begin(), system.empty() ? "/etc/gitconfig" : system);
  Loader loader(settings, repository);
  for (const std::string& file : files) loader.read(file, 0, false);
  for (const GitSetting& remote : repository.addresses) add_remote(remote, settings);
  return settings;
}

std::string Settings::value(std::string_view name) const {
  const auto found =
      std::find_if(all.rbegin(), all.rend(), [&](const Setting& one) { return one.name == name && !one.is_exposed; });
  return found == all.rend() ? "" : found->value;
}

bool Settings::is_on(std::string_view name) const {
  const std::string said = lower(value(name));
  return !said.empty() && is_one_of(said, "true yes on 1");
}

std::string Settings::path(std::string_view written) const {
  return written.starts_with("~/") ? account.user.home + std::string(written.substr(1)) : std::string(written);
}

bool Settings::is_exposed(const std::string& file) const {
  std::string reached = "/";
  std::string rest = file + "/";
  for (int links = 0; !rest.empty() && links < kMaxLinks;) {
    const std::string next = normal_path(join_path(reached, rest.substr(0, rest.find('/'))));
    rest.erase(0, rest.find('/') + 1);
    if (std::ranges::any_of(writable, [&](const std::string& folder) { return is_within(next, folder); })) return true;
    std::string target(PATH_MAX, '\0');
    const ssize_t size = ::readlink(next.c_str(), target.data(), target.size());
    if (size > 0) {
      ++links;
      rest.insert(0, target.substr(0, static_cast<size_t>(size)) + "/");
    }
    reached = size <= 0 ? next : target.starts_with('/') ? "/" : reached;
  }
  return !rest.empty();
}

std::optional<std::string> Settings::content(const std::string& file) const {
  return file.starts_with('/') && !is_exposed(file) ? text_of(account.user, file) : std::nullopt;
}

}  // namespace interlock::sandbox::git
