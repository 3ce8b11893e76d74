#include "rules/shell/syntax/overwrite.h"

#include "base/text/path.h"
#include "rules/shell/syntax/syntax.h"

namespace interlock::rules::shell {
namespace {

// Expanding a word could fail or run something first.
bool is_plain_text(const Word& word) {
  return std::ranges::all_of(word.pieces, [](const Piece& piece) { return piece.kind == Piece::Kind::text; });
}

}  // namespace

std::string overwritten_file(std::string_view line, const Facts& facts) {
  if (facts.parts.size() != 1 || facts.parts[0].files.empty() || !contains(line, '>')) return "";
  const Script script = parse(line);
  const Command* command = &script.root;
  while (command->kind == Command::Kind::sequence && command->children.size() == 1) command = command->children.data();
  if (!script.error.empty() || command->kind != Command::Kind::simple || !command->assignments.empty() ||
      !std::ranges::all_of(command->words, is_plain_text)) {
    return "";
  }
  // An earlier redirect that fails would keep this one from happening.
  const auto first = std::ranges::find_if(command->redirects, [](const Redirect& redirect) {
    return redirect.kind != Redirect::Kind::here_document || !is_plain_text(*redirect.target);
  });
  if (first == command->redirects.end() || first->kind != Redirect::Kind::write || first->appends) return "";
  const std::string_view name = bare_text(*first->target);
  if (name.empty() || name.find_first_of("*?[{~") != name.npos || contains(name, "..")) return "";

  const std::string path = normal_path(join_path(facts.places.cwd, name));
  const auto is_it = [&](const FileUse& use) { return use.known && use.path == path; };
  return std::ranges::any_of(facts.parts[0].files, is_it) ? path : "";
}

}  // namespace interlock::rules::shell
