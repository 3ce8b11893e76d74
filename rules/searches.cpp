#include "rules/searches.h"

#include "rules/shell/field.h"

namespace interlock::rules {
namespace {

bool has_any_option(const Part& part, std::string_view options) {
  return std::ranges::any_of(part.options, [&](const std::string& one) { return shell::is_among(one, options); });
}

bool prints_names(const Part& part) {
  // Under find or xargs, grep may be given one file at a time, and then names none.
  if (!part.wrappers.empty() || has_any_option(part, "--heading --pretty --json --color --colour")) return false;
  if (part.program == "rg") return !has_any_option(part, "-I -p --no-filename --path-separator");
  const bool is_git_grep = part.program == "git" && !part.words.empty() && part.words[0].text == "grep";
  return (is_git_grep || shell::is_among(part.program, "grep egrep fgrep")) &&
         !has_any_option(part, "-h --no-filename");
}

bool keeps_names(const Part& part) {
  if (shell::is_among(part.program, "grep egrep fgrep")) return !has_any_option(part, "-o --only-matching");
  if (shell::is_among(part.program, "head tail")) return !has_any_option(part, "-c --bytes");
  return shell::is_among(part.program, "cd echo true cat sort uniq wc ls");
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

bool may_show(std::string_view output, std::string_view path) {
  // Programs quote and escape the other characters, each in its own way.
  const auto is_special = [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; };
  return contains(output, path.substr(0, std::ranges::find_if(path, is_special) - path.begin()));
}

}  // namespace interlock::rules
