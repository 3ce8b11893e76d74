#include "adapters/hooks/patch.h"

#include "base/text/text.h"

namespace interlock::hooks {
namespace {

// Codex trims all of Unicode's white space from a heading, so a path that ends in some names the file without it.
std::string_view trim_wide(std::string_view text) {
  static const std::vector<std::string_view> spaces = split(
      "\u0085 \u00a0 \u1680 \u2000 \u2001 \u2002 \u2003 \u2004 \u2005 \u2006 \u2007 \u2008 \u2009 \u200a \u2028 "
      "\u2029 \u202f \u205f \u3000",
      ' ');
  for (size_t size = text.npos; size != text.size();) {
    size = text.size();
    text = trim(text);
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::optional<std::string> path_after(std::string_view heading, std::string_view line) {
  if (!line.starts_with(heading)) return {};
  return std::string(trim_wide(line.substr(heading.size())));
}

// Whether `rest` is a here-document and no more, in which the shell expands nothing. `opener` is what follows "<<".
bool is_plain_document(std::string_view opener, std::string_view rest) {
  const std::optional<std::string> end = literal_word(opener);
  if (!end || end->starts_with('-') || (*end == opener && rest.find_first_of("$`\\") != rest.npos)) return false;
  const std::vector<std::string_view> lines = split(trim(rest), '\n');
  return std::ranges::find(lines, *end) == lines.end() - 1;
}

}  // namespace

std::vector<FileChange> changes_in(std::string_view patch) {
  using enum FileChange::Kind;
  std::vector<FileChange> changes;
  for (const std::string_view line : split(patch, '\n')) {
    const std::string_view heading = contains(line, "*** ") ? trim_wide(line) : "";
    if (auto added = path_after("*** Add File:", heading)) {
      changes.push_back({add, std::move(*added)});
    } else if (auto updated = path_after("*** Update File:", heading)) {
      changes.push_back({update, std::move(*updated)});
    } else if (auto removed = path_after("*** Delete File:", heading)) {
      changes.push_back({remove, std::move(*removed)});
    } else if (changes.empty()) {
      continue;
    } else if (auto target = path_after("*** Move to:", heading)) {
      // A second one must not hide the first.
      if (!changes.back().moved_to.empty()) changes.push_back({update, changes.back().path});
      changes.back().moved_to = std::move(*target);
    } else {
      if (line.starts_with(' ') || line.starts_with('-')) (changes.back().old_text += line.substr(1)) += '\n';
      if (line.starts_with(' ') || line.starts_with('+')) (changes.back().new_text += line.substr(1)) += '\n';
    }
  }
  return changes;
}

std::optional<ShellPatch> patch_in(std::string_view line) {
  const size_t begin = line.find("*** Begin Patch");
  if (begin == line.npos || (!contains(line, "apply_patch") && !contains(line, "applypatch"))) return {};
  ShellPatch found{.patch = line.substr(begin)};
  line = trim(line);
  std::string_view first = line.substr(0, line.find('\n'));
  const std::string_view rest = line.substr(first.size());
  if (const size_t then = first.find("&&"); first.starts_with("cd ") && then != first.npos) {
    const std::optional<std::string> folder = literal_word(trim(first.substr(3, then - 3)));
    if (!folder) return found;
    found.folder = *folder;
    first.remove_prefix(then + 2);
  }
  const size_t arrows = first.find("<<");
  found.is_whole_line = arrows != first.npos && trim(first.substr(0, arrows)) == "apply_patch" &&
                        is_plain_document(trim(first.substr(arrows + 2)), rest);
  return found;
}

std::optional<std::string> literal_word(std::string_view word) {
  if (word.size() > 2 && word.front() == word.back() && contains("'\"", word.front())) {
    const std::string_view inside = word.substr(1, word.size() - 2);
    if (inside.find_first_of(word.front() == '"' ? "\"$`\\" : "'") == inside.npos) return std::string(inside);
  }
  if (shell_quote(word) == word) return std::string(word);
  return {};
}

}  // namespace interlock::hooks
