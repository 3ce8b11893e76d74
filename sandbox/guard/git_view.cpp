#include "sandbox/guard/git_view.h"

#include "base/result.h"

namespace interlock::sandbox {
namespace {

// A placeholder has the size and time that the index expects, so git seldom reads one. If it does, it gets what the
// index has.
constexpr std::string_view kHiddenSettings = R"([core]
	checkStat = minimal
	trustctime = false
[filter "interlock-hidden"]
	clean = git cat-file blob :0:%f
	smudge = cat
	required = true
)";

// Where the sandbox's git settings put the user's own.
constexpr const char* kUserAttributes = "/etc/interlock/gitattributes.user";
constexpr const char* kUserIgnored = "/etc/interlock/gitignore";

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) (result += contains(special, c) ? "\\" : "") += c == '\n' ? '?' : c;
  return result;
}

// As a pattern that matches nothing else; and the same, for within double quotes.
std::string pattern_of(std::string_view path) { return escaped(path, "*?[ \\"); }
std::string quoted_pattern(std::string_view path) { return escaped(pattern_of(path), "\"\\"); }

}  // namespace

std::map<std::string, std::string> git_view_files(const GitView& view, Environment user) {
  std::map<std::string, std::string> files;
  std::string includes;
  for (const auto& [git_folder, covered] : view.covered) {
    const std::string stem = fmt::format("/etc/interlock/covered-{}", files.size());
    std::string& attributes = files[stem + ".attributes"] = user.files[kUserAttributes] + '\n';
    for (const std::string& path : covered.tracked)
      attributes += fmt::format("\"/{}\" filter=interlock-hidden -text -ident\n", quoted_pattern(path));
    std::string& ignored = files[stem + ".ignore"] = user.files[kUserIgnored] + '\n';
    for (const std::string& path : covered.untracked) ignored += fmt::format("/{}\n", pattern_of(path));
    files[stem] = fmt::format("[core]\n\tattributesFile = {0}.attributes\n\texcludesFile = {0}.ignore\n{1}", stem,
                              covered.tracked.empty() ? "" : kHiddenSettings);
    includes += fmt::format("[includeIf \"gitdir:{}\"]\n\tpath = {}\n", quoted_pattern(git_folder), stem);
  }
  files["/etc/interlock/gitconfig.workspace"] = includes;
  // Git takes an empty one for a worktree that is alive, and refuses to remove it.
  for (const std::string& marker : view.worktrees) files[marker] = "";
  return files;
}

}  // namespace interlock::sandbox
