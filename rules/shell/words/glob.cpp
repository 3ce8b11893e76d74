#include "rules/shell/words/glob.h"

#include <fnmatch.h>

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/facts/folder_walk.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxPatternBytes = 1024;

std::string unescape(std::string_view pattern) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) ++i;
    text += pattern[i];
  }
  return text;
}

// Matching an extended glob can take exponential time, so everything from one onwards counts as a star.
std::string without_groups(std::string_view name) {
  for (size_t i = 0; i + 1 < name.size(); i += name[i] == '\\' ? 2 : 1) {
    if (contains("?*+@!", name[i]) && name[i + 1] == '(') return std::string(name.substr(0, i)) + '*';
  }
  return std::string(name);
}

// Finds the names that one pattern matches from one folder. At a limit, the budget is left exhausted.
class Matcher {
 public:
  Matcher(const std::string& folder, bool wide, Budget& budget) : folder_(folder), wide_(wide), budget_(budget) {}

  // With `descends`, ** stands for any number of folders.
  Strings matches(std::string_view pattern, bool descends) {
    Strings paths = {""};
    const std::vector<std::string_view> names = split(pattern, '/');
    for (const std::string_view& name : names) {
      Strings next;
      for (std::string& path : paths) {
        // After a ** that stood for no folder, a relative path is still empty.
        if (&name != names.data() && (!path.empty() || pattern.starts_with('/'))) path += '/';
        if (!budget_.spend(path.size() / 4 + 1)) return {};
        if (descends && name == "**") {
          descend(path, &name == &names.back(), next);
        } else if (has_wildcard(name)) {
          match_in(path, name, next);
        } else {
          next.push_back(path + unescape(name));
        }
      }
      paths = std::move(next);
    }
    if (!has_wildcard(names.back()))
      std::erase_if(paths, [&](const std::string& path) { return !exists(join_path(folder_, path)); });
    return paths;
  }

 private:
  void match_in(const std::string& prefix, std::string_view name, Strings& found) {
    const std::string pattern = without_groups(name);
    const bool hidden = wide_ || (pattern != name && (contains(name, "(.") || contains(name, "|.")));
    const int flags = (hidden ? 0 : FNM_PERIOD) | (wide_ ? FNM_CASEFOLD : 0);
    const Strings entries = list_folder(join_path(folder_, prefix), budget_.glob_entries);
    pay(entries.size() + 1);
    for (const std::string& entry : entries) {
      if (!budget_.spend(pattern.size())) return;
      if (::fnmatch(pattern.c_str(), entry.c_str(), flags) == 0) found.push_back(prefix + entry);
    }
  }

  // Adds the folder `prefix` and those beneath it, or at the end of a pattern all that is beneath it.
  void descend(const std::string& prefix, bool is_last, Strings& found) {
    const std::string top = resolve_path(join_path(folder_, prefix));
    const size_t skipped = top.size() + (top == "/" ? 0 : 1);
    if (!is_last) found.push_back(prefix.substr(0, prefix.empty() ? 0 : prefix.size() - 1));
    const bool is_whole = FolderWalk(budget_.glob_entries).walk(top, [&](const FolderWalk::Entry& entry) {
      pay(1);
      if (!wide_ && file_name(entry.path).starts_with('.')) return FolderWalk::Next::pass;
      if (is_last || entry.kind == FolderWalk::Entry::Kind::folder)
        found.push_back(prefix + entry.path.substr(skipped));
      return FolderWalk::Next::enter;
    });
    if (!is_whole) budget_.exhaust();
  }

  void pay(size_t entries) {
    budget_.glob_entries -= std::min(entries, budget_.glob_entries);
    if (budget_.glob_entries == 0) budget_.exhaust();
  }

  const std::string& folder_;
  bool wide_;
  Budget& budget_;
};

Field approximation(std::string_view pattern) {
  size_t end = 0;
  for (const std::string_view name : split(pattern, '/')) {
    if (has_wildcard(name)) break;
    end += name.size() + 1;
  }
  if (contains(pattern.substr(end), "..")) return Field::unknown(unescape(pattern));
  return Field::beneath(end == 0 ? "." : unescape(pattern.substr(0, std::max<size_t>(end - 1, 1))));
}

}  // namespace

std::string escape_glob(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (contains("\\*?[]()!^-", c)) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

bool has_wildcard(std::string_view pattern) {
  bool bracket = false;
  for (size_t i = 0; i < pattern.size(); i += pattern[i] == '\\' ? 2 : 1) {
    const char c = pattern[i];
    if (c == '*' || c == '?' || (c == ']' && bracket)) return true;
    if (contains("+@!", c) && pattern.substr(i + 1).starts_with('(')) return true;
    bracket = c == '[' || (bracket && c != '/');
  }
  return false;
}

Fields expand_glob(std::string_view pattern, const Folders& folders, bool wide, Budget& budget) {
  if (!has_wildcard(pattern)) return {{unescape(pattern)}};
  // Only a name that could be a path is worth following: a URL with a "?" matches nothing.
  if (pattern.size() > kMaxPatternBytes && contains(pattern, "://")) return {Field::unknown(unescape(pattern))};
  if (pattern.size() > kMaxPatternBytes) budget.exhaust();
  const auto matches = [&](bool descends) {
    Strings all;
    for (const std::string& folder : pattern.starts_with('/') ? Folders{"/"} : folders)
      append(all, Matcher(folder, wide, budget).matches(pattern, descends));
    return all;
  };
  const auto summary = [&](Strings values) {
    Field field = approximation(pattern);
    field.values = std::make_shared<const Strings>(std::move(values));
    return field;
  };
  Fields fields;
  Strings paths = matches(false);
  if (paths.size() > kMaxGlobMatches) {
    fields.push_back(summary(std::move(paths)));
  } else {
    for (const std::string& path : paths) add_once(fields, {path});
  }
  // With globstar, and in zsh, ** descends without limit.
  if (contains(pattern, "**")) fields.push_back(summary(matches(true)));
  if (fields.empty()) fields.push_back({unescape(pattern)});
  return fields;
}

}  // namespace interlock::rules::shell
