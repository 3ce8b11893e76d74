#include "sandbox/guard/git_view.h"

#include "base/result.h"

namespace interlock::sandbox {
namespace {

// A placeholder has the size and time that the index expects, so git seldom reads one. If it does, it gets what the
// index has.
constexpr std::string_view kHiddenSettings = R"([core]
	attributesFile = {}
	checkStat = minimal
	trustctime = false
[filter "interlock-hidden"]
	clean = git cat-file blob :0:%f
	smudge = cat
	required = true
)";

// As a pattern that matches nothing else, within double quotes.
std::string quoted_pattern(std::string_view path) {
  std::string text;
  for (const char c : path) {
    if (contains("*?[\\", c)) text += "\\\\";
    if (c == '"' || c == '\\') text += '\\';
    text += c == '\n' ? '?' : c;
  }
  return text;
}

}  // namespace

std::map<std::string, std::string> git_view_files(const GitView& view, const std::string& user_attributes) {
  std::map<std::string, std::string> files;
  std::string includes;
  for (const auto& [git_folder, paths] : view.hidden) {
    const std::string stem = fmt::format("/etc/interlock/hidden-{}", files.size());
    std::string& attributes = files[stem + ".attributes"] = user_attributes + '\n';
    for (const std::string& path : paths)
      attributes += fmt::format("\"/{}\" filter=interlock-hidden -text -ident\n", quoted_pattern(path));
    files[stem] = fmt::format(kHiddenSettings, stem + ".attributes");
    includes += fmt::format("[includeIf \"gitdir:{}\"]\n\tpath = {}\n", quoted_pattern(git_folder), stem);
  }
  files["/etc/interlock/gitconfig.workspace"] = includes;
  // Git takes an empty one for a worktree that is alive, and refuses to remove it.
  for (const std::string& marker : view.worktrees) files[marker] = "";
  return files;
}

}  // namespace interlock::sandbox
