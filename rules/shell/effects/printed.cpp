#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/effects/use.h"
#include "rules/shell/git/git_files.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

std::optional<Field> temporary_name(const Part& part, const Fields& arguments) {
  const auto harmless = [](const std::string& option) {
    return is_among(option, "-d --directory -q --quiet -t --suffix");
  };
  if (!std::ranges::all_of(part.options, harmless) || !joined(arguments).known()) return {};
  if (part.words.empty()) return Field{"/tmp/tmp.XXXXXXXXXX"};
  return Field{(includes(part.options, "-t") ? "/tmp/" : "") + part.words.front().text};
}

std::optional<Field> of_path(std::string_view program, const Field& name, const Folders& folders) {
  // The name may be the searched folder's own, so its parent is only known to lie beneath the current one.
  const bool inside = name.kind == Field::Kind::beneath && !name.text.starts_with('/') && !contains(name.text, "..");
  if (inside && program == "dirname") return Field::beneath(".");
  if (!name.known() || name.text.empty() || name.text.ends_with('/') || name.text.starts_with('-')) return {};
  if (program == "dirname") return Field{parent_path(name.text)};
  if (program == "basename") return Field{std::string(file_name(name.text))};
  const Strings paths = locate(name, folders);
  return paths.size() == 1 ? std::optional(Field{resolve_path(paths.front())}) : std::nullopt;
}

}  // namespace

std::optional<Field> printed_by(const Part& part, const Fields& argv, const Context& context) {
  const std::string& program = part.program;
  const Fields arguments(argv.begin() + 1, argv.end());
  if (program == "mktemp") return temporary_name(part, arguments);
  if (program == "echo") {
    // Shells differ on echo's options and backslashes.
    const Field text = joined(arguments);
    return text.text.starts_with('-') || contains(text.text, '\\') ? std::nullopt : std::optional(text);
  }
  if (arguments.size() == 1 && is_among(program, "dirname basename realpath")) {
    return of_path(program, arguments.front(), context.folders);
  }
  if (program == "cat" && arguments.empty() && context.input.kind == Stream::Kind::document) {
    return context.input.fields.front();
  }
  if (context.folders.size() != 1) return {};
  if (program == "pwd" && arguments.empty()) return Field{context.folders.front()};
  if (program == "git" && arguments == Fields{{"rev-parse"}, {"--show-toplevel"}}) {
    if (std::string top = git_top_level(context.folders.front()); !top.empty()) return Field{std::move(top)};
  }
  return {};
}

}  // namespace interlock::rules::shell
