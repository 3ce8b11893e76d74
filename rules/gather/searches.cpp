#include "rules/gather/searches.h"

#include <fnmatch.h>

#include "base/text/path.h"

namespace interlock::rules {
namespace {

bool prints_names(const Part& part) {
  // Under find or xargs, grep may be given one file at a time, and then names none.
  if (!part.wrappers.empty() || any_is_among(part.options, "--heading --pretty --json --color --colour")) return false;
  if (part.program == "rg") return !any_is_among(part.options, "-I -p --no-filename --path-separator");
  const bool is_git_grep = part.program == "git" && !part.words.empty() && part.words[0].text == "grep";
  return (is_git_grep || is_among(part.program, "grep egrep fgrep")) && !any_is_among(part.options, "-h --no-filename");
}

bool keeps_names(const Part& part) {
  if (is_among(part.program, "grep egrep fgrep")) return !any_is_among(part.options, "-o --only-matching");
  if (is_among(part.program, "head tail")) return !any_is_among(part.options, "-c --bytes");
  return is_among(part.program, "cd echo true cat sort uniq wc ls");
}

Strings globs_of(const Part& part, bool only_includes) {
  const auto is_intricate = [](const std::string& glob) {
    return glob.starts_with('!') || glob.find_first_of("{/") != glob.npos;
  };
  const bool narrows = only_includes && !part.values.empty() && std::ranges::none_of(part.values, is_intricate);
  return narrows ? part.values : Strings{"*"};
}

}  // namespace

bool is_search(const FileUse& use) {
  return use.known && use.is_read() && use.reach == FileUse::Reach::some && !use.members;
}

bool names_what_it_finds(const Facts& facts) {
  return std::ranges::all_of(facts.parts, [](const Part& part) {
    const bool is_plain = part.familiar && !part.altered && part.acts.empty() && part.loop == 0 &&
                          std::ranges::all_of(part.words, &Part::Word::known) &&
                          std::ranges::all_of(part.files, &FileUse::is_read);
    return is_plain && (std::ranges::any_of(part.files, is_search) ? prints_names(part) : keeps_names(part));
  });
}

void note_blind_searches(std::vector<Part>& parts) {
  Strings found = {"*"};  // by the latest find
  for (Part& part : parts) {
    if (part.program == "find") found = globs_of(part, !any_is_among(part.options, "-not -prune -o -or -path -regex"));
    const bool is_grep = is_among(part.program, "grep egrep fgrep rg");
    const bool is_blind =
        is_grep ? any_is_among(part.options, "--no-filename") || !std::ranges::all_of(part.files, &FileUse::is_read)
                : is_among(part.program, "cat tac nl head tail cut sort awk strings base64 xxd od cp");
    if (!is_blind || (is_grep && any_is_among(part.options, "--files-with-matches --count"))) continue;
    for (FileUse& use : part.files) {
      if (!is_search(use)) continue;
      use.picks = is_grep && any_is_among(part.options, "--include --glob --type") ? globs_of(part, true) : found;
    }
  }
}

bool is_picked(const FileUse& search, const std::string& path) {
  const std::string name(file_name(path));
  return std::ranges::any_of(
      search.picks, [&](const std::string& glob) { return ::fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0; });
}

bool may_show(std::string_view output, std::string_view path) {
  // Programs quote and escape the other characters, each in its own way.
  const auto is_special = [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; };
  return contains(output, path.substr(0, std::ranges::find_if(path, is_special) - path.begin()));
}

}  // namespace interlock::rules
