#include <unistd.h>

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/walk/walker.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxDefinitions = 16;  // of one alias, of traps, and of pushed folders

// The arguments after the options and any "--".
Fields operands_of(const Fields& argv) {
  auto first = argv.begin() + 1;
  while (first != argv.end() && first->text.size() > 1 && first->start().starts_with('-')) {
    if ((first++)->is("--")) break;
  }
  return {first, argv.end()};
}

bool has_option(const Fields& argv, std::string_view letters) {
  const auto end = argv.end() - static_cast<ptrdiff_t>(operands_of(argv).size());
  return std::any_of(argv.begin() + 1, end,
                     [&](const Field& field) { return field.text.find_first_of(letters) != std::string::npos; });
}

Folders after_cd(const Field& target, bool physical, const Scope& scope) {
  if (target.is("-")) return scope.previous_folders;
  if (scope.find("CDPATH") != nullptr && !is_among(target.text, "/* . .. ./* ../*")) return {};
  Folders result;
  // Without -P, ".." goes back the way that was written, whatever links it led through.
  for (const std::string& path : enter(target, scope.folders))
    add_once(result, physical ? resolve_path(path) : normal_path(path));
  return result;
}

}  // namespace

// Nothing if the command is not one that acts on the shell.
std::optional<Outcome> Walker::builtin(const Call& call, Scope scope) {
  const Fields& argv = call.argv;
  const std::string& name = argv.front().text;
  if (is_among(name, "command builtin exec")) return pass_on(call, scope);
  if (is_among(name, "cd pushd popd")) return change_folder(call, scope);
  if (name == "source" || name == ".") return source(call, scope);
  if (name == "eval") {
    add_redirects(call.redirects, scope);
    apply_environment(call.environment, scope);
    const Field text = joined({argv.begin() + (argv.size() > 1 && argv[1].is("--") ? 2 : 1), argv.end()});
    Outcome outcome = walk_text(text, scope, call.input, name);
    if (text.known() && call.environment.empty()) return outcome;
    scope = outcome.merged();
    scope.forget_all();
    return Outcome::either_way(scope);
  }

  std::optional<Act> act;
  if (is_declaration(name)) {
    if (operands_of(argv).empty() ? !has_option(argv, "fF") : has_option(argv, "p")) act = Act::environment;
    declare(call, scope);
  } else if (is_among(name, "read mapfile readarray getopts") ||
             (name == "printf" && argv.size() > 1 && argv[1].text.starts_with("-v"))) {
    read(call, scope);
  } else if (name == "unset") {
    unset(call, scope);
  } else if (is_among(name, "set shopt shift")) {
    if (name == "set" && argv.size() == 1) act = Act::environment;
    set_options(call, scope);
  } else if (name == "let" || (is_among(name, "test [") && includes(argv, Field{"-v"}))) {
    for (size_t i = 1; i < argv.size(); ++i) expander(scope).evaluate(argv[i]);
  } else if (name == "trap") {
    trap(call, scope);
  } else if (name == "alias") {
    alias(call);
  } else if (is_among(name, "break continue return")) {
    jumps_ = with_jumps(scope);
  } else if (name == "hash") {
    scope.altered |= has_option(argv, "p");
  } else if (is_among(name, "enable fc bind compgen complete") || (name == "jobs" && has_option(argv, "x"))) {
    opaque(name + " can run commands that are not on the line");
  } else if (name == "wait") {
    if (has_option(argv, "p")) scope.forget_all();
  } else if (!is_among(name, ": true false test [ exit unalias umask ulimit dirs jobs disown fg bg times")) {
    return {};
  }
  add_own(call, scope, act);
  const bool status = argv.size() == 2 && (parse_count(argv[1].text) || argv[1].text == "$?");
  if (name == "exit" && (argv.size() == 1 || status)) scope.reachable = false;
  // In POSIX mode, assignments before some of these stay.
  for (const Field& entry : call.environment) {
    if (name != "read") assign_named({entry.text.substr(0, entry.text.find('='))}, Field::unknown(entry.text), scope);
  }
  return Outcome::either_way(scope);
}

// command, builtin and exec run what follows them, but never a function.
Outcome Walker::pass_on(const Call& call, const Scope& scope) {
  const std::string& name = call.argv.front().text;
  Call inner = call;
  inner.argv = operands_of(call.argv);
  if (name == "exec" && has_option(call.argv, "a") && !inner.argv.empty()) inner.argv.erase(inner.argv.begin());
  if (inner.argv.empty() || (name == "command" && has_option(call.argv, "vV"))) {
    add_own(call, scope);
    return Outcome::either_way(scope);
  }
  const size_t first = parts_.size();
  Outcome outcome = name == "exec" ? Outcome{scope, scope, run_program(inner, scope)} : call_command(inner, scope);
  for (size_t i = first; i < parts_.size(); ++i) parts_[i].wrappers.insert(parts_[i].wrappers.begin(), name);
  return outcome;
}

Outcome Walker::change_folder(const Call& call, const Scope& scope) {
  add_own(call, scope);
  const std::string& name = call.argv.front().text;
  const Fields operands = operands_of(call.argv);
  const bool plain = operands.size() + 1 == call.argv.size();
  Scope moved = scope;
  moved.previous_folders = scope.folders;
  moved.folders = {};
  if (name == "cd" && operands.empty()) {
    const Fields* home = scope.value("HOME");
    if (home != nullptr && home->size() == 1) moved.folders = after_cd(home->front(), false, scope);
  } else if (name == "cd" && operands.size() == 1) {
    moved.folders = after_cd(operands.front(), has_option(call.argv, "P"), scope);
  } else if (name == "pushd" && plain && operands.size() == 1 && !operands.front().text.starts_with('+') &&
             scope.pushed.size() < kMaxDefinitions) {
    moved.folders = after_cd(operands.front(), false, scope);
    moved.pushed.push_back(scope.folders);
  } else if (name == "popd" && call.argv.size() == 1 && !scope.pushed.empty()) {
    moved.folders = scope.pushed.back();
    moved.pushed.pop_back();
  } else {
    moved.pushed.clear();
  }
  if (!call.environment.empty()) moved.folders = {};
  if (scope.find("PWD") != nullptr) moved.forget("PWD");
  Scope stayed = scope;
  if (is_surely_there(moved.folders)) stayed.reachable = false;
  // In a loop they may grow without end, and then the folder is truly not known.
  const bool is_known = !moved.folders.empty() && !scope.folders.empty();
  if (is_known && stayed.reachable && open_loops_ == 0 && either(moved.folders, scope.folders).empty())
    budget_.exhaust();
  return {moved, stayed};
}

// Outside the workspace, a sandbox's folders are not those on this disk.
bool Walker::is_surely_there(const Folders& folders) const {
  return !folders.empty() && std::ranges::all_of(folders, [&](const std::string& folder) {
    const std::string path = resolve_path(folder);
    const auto disturbs = [&](const std::string& other) { return is_within(path, other); };
    return is_within(path, places_.workspace) && std::ranges::none_of(disturbed_, disturbs) && is_folder(folder) &&
           ::access(folder.c_str(), X_OK) == 0;
  });
}

Outcome Walker::source(const Call& call, Scope scope) {
  const Fields operands = operands_of(call.argv);
  if (!operands.empty() && is_descriptor(operands.front())) {
    add_redirects(call.redirects, scope);
    const bool written = operands.front().is("/dev/stdin") && call.input.kind == Stream::Kind::document;
    if (written) return walk_text(call.input.fields.front(), scope, {}, "source");
    runs_unseen("source reads its script from a pipe");
  } else {
    Call sourcing = call;
    if (!operands.empty()) add_file(sourcing.redirects, operands.front(), scope.folders, FileUse::Action::run);
    add_own(sourcing, scope, Act::script);
  }
  scope.forget_all();
  return Outcome::either_way(scope);
}

// The action is judged here and again at the end of the line.
void Walker::trap(const Call& call, const Scope& scope) {
  const Fields operands = operands_of(call.argv);
  if (operands.size() < 2 || operands.front().is("-")) return;
  const Scope after = walk_text(operands.front(), scope, {}, "trap").merged();
  // DEBUG and its kin run between the line's own commands. Other signals end it, or take a kill, which is judged.
  const bool from_outside = std::all_of(operands.begin() + 1, operands.end(), [](const Field& signal) {
    return signal.known() && !is_among(lower(signal.text), "debug err return *chld");
  });
  Scope unchanged = scope;
  unchanged.reachable = after.reachable;
  if (!from_outside && after != unchanged) opaque("a trap changes the shell at a moment that is not known");

  if (traps_.size() >= kMaxDefinitions) budget_.exhaust();
  if (operands.front().known()) add_once(traps_, operands.front());
}

// Whether a shell expands aliases depends on how it was started, so both readings of a later use are judged.
void Walker::alias(const Call& call) {
  for (const Field& definition : operands_of(call.argv)) {
    const size_t equals = definition.start().find('=');
    if (equals == std::string_view::npos) {
      if (!definition.known()) opaque("an alias is named only at run time");
      continue;
    }
    Fields& texts = aliases_[definition.text.substr(0, equals)];
    if (texts.size() >= kMaxDefinitions) return budget_.exhaust();
    add_once(texts, definition.after(equals + 1));
  }
}

void Walker::set_options(const Call& call, Scope& scope) {
  const Fields& argv = call.argv;
  if (argv.front().is("shift")) {
    const Fields* items = scope.value("@");
    const bool countable = items != nullptr && argv.size() == 1 && !items->empty() && items->front().known();
    return countable ? scope.set("@", {items->begin() + 1, items->end()}) : scope.forget("@");
  }
  for (size_t i = 1; i < argv.size(); ++i) {
    const std::string& word = argv[i].text;
    const bool flags = is_among(word, "-* +*") && word != "--";
    const bool named = argv.front().is("shopt") || is_among(argv[i - 1].text, "-*o +*o");
    if (!flags && !named) {
      if (argv[i].splits) return scope.forget("@");
      return scope.set("@", {argv.begin() + static_cast<ptrdiff_t>(i) + (word == "--" ? 1 : 0), argv.end()});
    }
    scope.wide_globs |= !argv[i].known() || is_among(word, "dotglob nocaseglob");
    scope.last_pipe |= !argv[i].known() || word == "lastpipe";
    // These change how later words are read, in ways that are not followed.
    if (is_among(word, "keyword cdable_vars autocd histexpand") ||
        (flags && word[0] == '-' && word.find_first_of("kH") != std::string::npos)) {
      opaque("a shell option changes how commands are read");
    }
  }
}

}  // namespace interlock::rules::shell
