#include "rules/shell/glob.h"

#include <fnmatch.h>

#include "base/files.h"
#include "base/path.h"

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

// Adds the entries of `prefix` that match. False if a limit was reached.
bool match_in(const std::string& folder, const std::string& prefix, std::string_view name, bool wide, Budget& budget,
              Strings& found) {
  const std::string pattern = without_groups(name);
  const bool hidden =
      wide || (pattern != name && contains(name, '.') && (contains(name, "(.") || contains(name, "|.")));
  Strings entries = list_folder(join_path(folder, prefix), budget.glob_entries);
  budget.glob_entries -= std::min(entries.size() + 1, budget.glob_entries);
  for (const std::string& entry : entries) {
    budget.spend(pattern.size());
    const int flags = (hidden ? 0 : FNM_PERIOD) | (wide ? FNM_CASEFOLD : 0);
    if (::fnmatch(pattern.c_str(), entry.c_str(), flags) == 0) found.push_back(prefix + entry);
  }
  return budget.glob_entries > 0 && found.size() <= kMaxGlobMatches;
}

std::optional<Strings> matches_from(const std::string& folder, std::string_view pattern, bool wide, Budget& budget) {
  Strings paths = {""};
  const std::vector<std::string_view> names = split(pattern, '/');
  for (const std::string_view& name : names) {
    Strings next;
    for (std::string& path : paths) {
      if (&name != names.data()) path += '/';
      if (!budget.spend(path.size())) return {};
      if (!has_wildcard(name)) {
        next.push_back(path + unescape(name));
      } else if (!match_in(folder, path, name, wide, budget, next)) {
        return {};
      }
    }
    paths = std::move(next);
  }
  std::erase_if(paths, [&](const std::string& path) { return !exists(join_path(folder, path)); });
  return paths;
}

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
  if (pattern.size() > kMaxPatternBytes) return {Field::unknown(unescape(pattern))};
  Fields fields;
  for (const std::string& folder : pattern.starts_with('/') ? Folders{"/"} : folders) {
    const std::optional<Strings> paths = matches_from(folder, pattern, wide, budget);
    // Only a name that could be a path is worth approximating: a URL with a "?" matches nothing.
    if (!paths) return {contains(pattern, "://") ? Field{unescape(pattern)} : approximation(pattern)};
    for (const std::string& path : *paths) add_once(fields, {path});
  }
  // With globstar, and in zsh, ** descends without limit.
  if (contains(pattern, "**")) fields.push_back(approximation(pattern));
  if (fields.empty()) fields.push_back({unescape(pattern)});
  return fields;
}

}  // namespace interlock::rules::shell
