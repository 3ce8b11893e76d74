#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/shell/walk/walker.h"
#include "rules/shell/words/addresses.h"
#include "rules/shell/words/environment.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxChangedPaths = 256;
constexpr size_t kSettingsFileCost = 256 << 10;

void absorb(Part& part, const Part& other) {
  append(part.files, other.files);
  append(part.destinations, other.destinations);
  add_each_once(part.acts, other.acts);
  add_each_once(part.secrets, other.secrets);
  part.altered |= other.altered;
  part.inert &= part.files.empty() && part.acts.empty() && !part.altered;
}

// Bash itself connects for /dev/tcp/HOST/PORT.
std::optional<Destination> socket_of(const Field& target) {
  if (!is_among(target.text, "/dev/tcp/* /dev/udp/*")) return {};
  const std::vector<std::string_view> names = split(target.text, '/');
  if (!target.known() || names.size() != 5) return unknown_destination(target.text);
  return Destination::of_host(names[3], port_in(names[4]));
}

// An argument of export and its kin that looks like an assignment is not split.
bool is_declared(const Command& command, const Word& word) {
  if (!is_declaration(bare_text(command.words.front())) || word.pieces.empty()) return false;
  const Piece& first = word.pieces.front();
  return first.kind == Piece::Kind::text && !first.quoted && contains(first.text, '=') &&
         is_name(first.text.substr(0, first.text.find_first_of("+=")));
}

bool is_literal(const Fields& argv, const Stream& input) {
  const auto is_written = [](const Field& field) { return field.known() && !is_descriptor(field); };
  const bool has_known_input = input.kind == Stream::Kind::inherited || input.kind == Stream::Kind::file ||
                               (input.kind == Stream::Kind::document && input.fields.front().known());
  return has_known_input && std::ranges::all_of(argv, is_written);
}

// Nothing unless all that the command is given is known, and short enough for a person to take in.
Invocation invocation_of(const Fields& argv, const Stream& input, const Scope& scope, const Places& places,
                         std::string folder) {
  constexpr size_t kMaxBytes = 400;
  if (folder.empty() || input.kind != Stream::Kind::inherited) return {};
  Invocation invocation{std::move(folder)};
  size_t bytes = 0;
  for (const Field& field : argv) {
    bytes += field.text.size() + 1;
    if (!field.known() || bytes > kMaxBytes) return {};
    invocation.argv.push_back(field.text);
  }
  for (const auto& [name, variable] : scope.variables()) {
    // One that is exported already needs no `export`, and such names are in capitals.
    if (name == "@" || (!variable.exported && std::ranges::any_of(name, is_lower))) continue;
    if (!variable.items || variable.items->size() != 1 || !variable.items->front().known()) return {};
    const std::string& value = variable.items->front().text;
    bytes += name.size() + value.size();
    if (bytes > kMaxBytes) return {};
    if (name != "HOME" || value != places.home) invocation.variables.push_back(fmt::format("{}={}", name, value));
  }
  return invocation;
}

bool is_substitution(const Field& field) {
  return field.kind == Field::Kind::unknown && (field.text.starts_with("$(") || field.text.starts_with('`'));
}

// As in `curl URL | python3`, `python3 <(curl URL)` and `ruby -e "$(curl URL)"`, but not `curl URL | python3 -c CODE`.
bool interprets_unseen_text(const Fields& argv, const Stream& input, const Use& use, const Programs& programs) {
  const Description* program = programs.find(file_name(use.part.program));
  const bool takes_script = program != nullptr && program->does.has(Act::script) && program->operands &&
                            !program->operands->empty() && program->operands->front().effects.has(Effect::run);
  if (!takes_script) return false;
  for (size_t i = 1; i < argv.size(); ++i) {
    const Field& word = argv[i];
    if (is_among(word.text, "-c -e -E -r -p --eval")) return i + 1 < argv.size() && is_substitution(argv[i + 1]);
    if (word.is("-") || word.is("--")) break;
    if (!word.start().starts_with('-')) return is_descriptor(word);
  }
  return input.kind == Stream::Kind::unknown && use.launches.empty() && use.part.values.empty();
}

size_t weight(const Part& part) {
  size_t bytes = Budget::kStep * (part.files.size() + part.destinations.size());
  for (const FileUse& file : part.files)
    bytes += file.path.size() + (file.members ? 16 * file.members->paths.size() : 0);
  return bytes;
}

}  // namespace

bool may_not_start(const Command& command) {
  return std::ranges::any_of(command.redirects, [](const Redirect& redirect) {
    const bool copies = redirect.kind == Redirect::Kind::copy_output;
    return !is_among(bare_text(*redirect.target), copies ? "1 2" : "/dev/null");
  });
}

Outcome Walker::simple(const Command& command, Scope scope, const Stream& input) {
  Call next;
  for (const Word& word : command.words) {
    append(next.argv, is_declared(command, word) ? Fields{expander(scope).single(word)} : expander(scope).fields(word));
    if (next.argv.size() > kMaxFields) budget_.exhaust();
  }
  // A command that a limit cut short would be taken for another.
  if (budget_.exhausted()) return Outcome::either_way(scope);
  next.input = redirect(command, scope, input, next.redirects);
  const Scope before = scope;

  Scope prefixed = scope;
  for (const Assignment& assignment : command.assignments) {
    if (next.argv.empty() || assignment.array || assignment.append || !assignment.index.empty()) {
      assign(assignment, scope);
      continue;
    }
    const Field value = expander(prefixed).single(assignment.values.front());
    if (!budget_.spend(Budget::kStep + prefixed.variable_count() * 64)) break;
    prefixed.set(assignment.name, {value});
    Field entry{assignment.name + "=" + value.text, value.known() ? Field::Kind::known : Field::Kind::unknown};
    if (!value.known()) entry.fixed = assignment.name.size() + 1 + value.start().size();
    next.environment.push_back(std::move(entry));
    if (prefixed.variable_count() > kMaxVariables) budget_.exhaust();
  }

  Outcome outcome = Outcome::either_way(scope);
  if (next.argv.empty()) {
    Part part{.inert = true};
    absorb(part, next.redirects);
    add(std::move(part), scope);
  } else {
    outcome = call(next, scope);
  }
  const auto moves_output = [](const Redirect& redirect) {
    return redirect.descriptor != "2" && redirect.kind != Redirect::Kind::here_document &&
           redirect.kind != Redirect::Kind::here_string;
  };
  if (std::ranges::any_of(command.redirects, moves_output)) outcome.output = {};
  if (may_not_start(command)) outcome.failed = Scope::merge(outcome.failed, before);
  return outcome;
}

// Returns the command's input.
Stream Walker::redirect(const Command& command, Scope& scope, Stream input, Part& part) {
  using Kind = Redirect::Kind;
  for (const auto& [kind, descriptor, word, appends] : command.redirects) {
    const bool reads = kind != Kind::write && kind != Kind::copy_output;
    const bool is_input = descriptor == "0" || (reads && descriptor.empty());
    if (descriptor.starts_with('{'))
      assign(descriptor.substr(1, descriptor.size() - 2), {Field::unknown("a descriptor")}, scope);
    if (kind == Kind::here_document || kind == Kind::here_string) {
      const Field text = expander(scope).single(*word);
      if (is_input) input = {Stream::Kind::document, {text}};
      continue;
    }
    substituted_ = {};
    for (const Field& target : expander(scope).fields(*word)) {
      const bool copies = kind == Kind::copy_input || kind == Kind::copy_output;
      const bool numbered = target.known() && target.text.find_first_not_of("0123456789-") == std::string::npos;
      const std::optional<Destination> socket = socket_of(target);
      if (is_input) input = copies || socket || is_descriptor(target) ? Stream() : Stream{Stream::Kind::file, {target}};
      if (is_input && is_descriptor(target) && substituted_.kind == Stream::Kind::names) input = substituted_;
      if (copies && (numbered || reads)) continue;
      if (socket) {
        if (command.kind != Command::Kind::simple || command.words.size() == 1) overlap_from(parts_.size());
        part.destinations.push_back(*socket);
        add_secret_variables(target, part.secrets);
        add_once(part.acts, Act::connect);
        continue;
      }
      if (reads) add_file(part, target, scope.folders, FileUse::Action::read);
      if (kind != Kind::read) add_file(part, target, scope.folders, FileUse::Action::write);
    }
  }
  return input;
}

// A name may be an alias, a function, or neither. Where that is not certain, each reading is judged.
Outcome Walker::call(const Call& call, const Scope& scope) {
  const Field& name = call.argv.front();
  std::vector<Outcome> outcomes;
  Scope plain = scope;
  if (name.known() && aliases_.contains(name.text) && !includes(expanding_, name.text)) {
    expanding_.push_back(name.text);
    Scope inside = scope;
    inside.set("@", {call.argv.begin() + 1, call.argv.end()});
    for (const Field& text : Fields(aliases_[name.text])) {
      outcomes.push_back(walk_text(joined({text, {"\"$@\""}}), inside, call.input, "an alias"));
    }
    expanding_.pop_back();
    plain.altered = true;
  }
  const Command* certain = name.known() ? scope.function(name.text) : nullptr;
  for (size_t i = 0; certain == nullptr && name.known() && i < definitions_.size(); ++i) {
    const Command* function = definitions_[i].function;
    if (function->name == name.text) outcomes.push_back(call_function(*function, call, scope));
  }
  Outcome outcome = certain != nullptr ? call_function(*certain, call, scope) : call_command(call, plain);
  for (const Outcome& other : outcomes) outcome = Outcome::either_way(Scope::merge(outcome.merged(), other.merged()));
  return outcome;
}

Outcome Walker::call_function(const Command& function, const Call& call, Scope scope) {
  called_.insert(&function);
  add_redirects(call.redirects, scope);
  if (includes(calls_, &function)) {
    opaque("a function calls itself");
    return Outcome::either_way(scope);
  }
  const Variable positional = scope.get("@");
  apply_environment(call.environment, scope);
  scope.set("@", {call.argv.begin() + 1, call.argv.end()});
  Strings outer_locals = std::exchange(locals_, {});
  for (const Field& entry : call.environment) locals_.push_back(entry.text.substr(0, entry.text.find('=')));
  std::optional<Scope> outer_jumps = std::exchange(jumps_, {});
  calls_.push_back(&function);
  scope = with_jumps(walk(function.children.front(), scope, call.input).merged());
  calls_.pop_back();
  jumps_ = std::move(outer_jumps);
  for (const std::string& name : std::exchange(locals_, std::move(outer_locals))) scope.forget(name);
  scope.put("@", positional);
  return Outcome::either_way(scope);
}

Outcome Walker::call_command(const Call& call, const Scope& scope) {
  if (!enter_level()) return Outcome::either_way(scope);
  std::optional<Outcome> outcome = call.argv.front().known() ? builtin(call, scope) : std::nullopt;
  if (!outcome) {
    const size_t before = parts_.size();
    outcome = {scope, scope, run_program(call, scope)};
    if (parts_.size() == before + 1 && parts_.back().wrappers.empty() && !checked_out_.empty())
      outcome->succeeded.branch = {checked_out_, scope.folders, switches_};
  }
  budget_.leave();
  return *outcome;
}

Stream Walker::run_program(const Call& call, Scope scope) {
  for (const Field& field : call.argv) budget_.spend(Budget::kStep + field.text.size());
  if (!enter_level()) return {};
  apply_environment(call.environment, scope);
  const Field& name = call.argv.front();
  budget_.spend(scope.variable_count() * 64);
  if (scope.branch.number != switches_) scope.branch = {};
  const Context context{places_, scope.folders, call.input, changed_, scope};
  Use use = describe(call.argv, programs_, context);
  checked_out_ = use.checks_out;
  if (!name.known()) {
    // "$DIR/git push" is still judged as a push.
    use.part.familiar = false;
    use.part.opaque = "the program " + shorten(printable(name.text), 80) + " is known only at run time";
  }
  use.part.literal = is_literal(call.argv, call.input);
  use.part.invocation = invocation_of(call.argv, call.input, scope, places_, use.part.invocation.folder);
  use.part.runs_unseen_text = is_substitution(name) || interprets_unseen_text(call.argv, call.input, use, programs_);
  // Those given to a wrapper are the inner command's too, or its own environment.
  if (use.launches.empty() || !use.effects.has(Effect::wrapper)) add_secrets(call, use.part);
  if (use.effects.has_any({Effect::git_remote, Effect::requirements}) || use.effects.has(Act::install))
    budget_.spend(kSettingsFileCost);
  if (use.effects.has(Effect::switches)) add_once(changed_, std::string(kSomeHead));
  if (use.effects.has(Effect::switches)) ++switches_;
  if (use.effects.has(Effect::tags)) add_once(changed_, std::string(kSomeTags));
  absorb(use.part, call.redirects);
  const std::string program = use.part.program;
  const bool pure = use.effects.has(Effect::wrapper) && use.part.familiar && !scope.altered &&
                    use.part.opaque.empty() && !use.launches.empty();
  if (!pure) add(use.part, scope);

  const size_t first = parts_.size();
  for (const Launch& inner : use.launches) {
    const Stream output = launch(inner, use, call.input, scope);
    if (pure && use.launches.size() == 1 && !use.effects.has(Effect::appends)) use.output = output;
  }
  if (pure && parts_.size() == first) add(use.part, scope);
  for (size_t i = first; i < parts_.size() && !use.launches.empty(); ++i) {
    Part& part = parts_[i];
    part.wrappers.insert(part.wrappers.begin(), program);
    // Every part inside may use what the wrapper opened.
    if (pure && (!part.inert || i == first) && budget_.spend(weight(use.part))) absorb(part, use.part);
    if (includes(use.part.acts, Act::elevate) && !part.inert) add_once(part.acts, Act::elevate);
  }
  if (pure) note_changes(use.part);
  if (use.effects.has_any({Effect::appends, Effect::find}) && !use.launches.empty()) mark_loop(first);
  budget_.leave();
  return scope.altered ? Stream() : use.output;
}

Stream Walker::launch(const Launch& launch, const Use& use, const Stream& input, Scope scope) {
  if (budget_.exhausted()) return {};
  scope.folders = launch.folders;
  scope.altered |= use.part.altered;
  if (use.effects.has(Effect::clears) || use.effects.has(Act::elevate)) {
    scope.forget_all();
    scope.forget("HOME");
  }
  const bool consumed = use.effects.has_any({Effect::appends, Effect::find}) || launch.kind == Launch::Kind::input;
  const Stream inner_input = consumed ? Stream{Stream::Kind::inherited} : input;
  if (launch.kind == Launch::Kind::argv) return run_program({launch.fields, launch.environment, inner_input}, scope);

  apply_environment(launch.environment, scope);
  scope = scope.child();
  scope.set("@", launch.fields);
  const std::string& shell = use.part.program;
  if (launch.kind == Launch::Kind::line) return walk_text(launch.line, scope, inner_input, shell).output;
  scope.forget("@");
  if (input.kind == Stream::Kind::file) {
    Part part{.program = shell, .acts = {Act::script}};
    add_file(part, input.fields.front(), scope.folders, FileUse::Action::run);
    add(std::move(part), scope);
    return {};
  }
  if (input.kind != Stream::Kind::document) runs_unseen(shell + " reads its script from a pipe");
  return input.has_text() ? walk_text(input.fields.front(), scope, {}, shell).output : Stream();
}

void Walker::apply_environment(const Fields& environment, Scope& scope) {
  for (const Field& entry : environment) {
    const size_t equals = entry.text.find('=');
    const std::string name = entry.text.substr(0, equals);
    assign(name, {entry.after(equals + 1)}, scope);
    if (budget_.exhausted()) return;
    Variable exported = *scope.find(name);
    exported.exported = true;
    scope.put(name, exported);
  }
}

void Walker::add(Part part, const Scope& scope) {
  budget_.spend(weight(part));
  part.altered |= scope.altered && !part.inert && !part.program.empty();
  const auto does = [&](Act act) { return includes(part.acts, act); };
  if (!scope.relays.empty() && (!part.familiar || std::ranges::any_of(kNetworkActs, does))) {
    append(part.destinations, scope.relays);
    part.repositories.clear();
    add_once(part.acts, Act::connect);
  }
  note_changes(part);
  parts_.push_back(std::move(part));
}

void Walker::note_changes(const Part& part) {
  for (const FileUse& file : part.files) {
    if (file.action != FileUse::Action::write && file.action != FileUse::Action::remove) continue;
    if (changed_.size() < kMaxChangedPaths || contains(file.path, "git")) add_once(changed_, file.path);
    // Too many to tell apart: git's configuration may be among them.
    if (changed_.size() > 2 * kMaxChangedPaths) changed_ = {"/.git"};
    if (file.action != FileUse::Action::remove && !is_among(part.program, "chmod chown setfacl")) continue;
    if (!file.known || disturbed_.size() >= kMaxChangedPaths) disturbed_ = {"/"};
    if (!includes(disturbed_, "/")) disturbed_.push_back(resolve_path(file.path));
  }
}

// The part for one of the shell's own commands.
void Walker::add_own(const Call& call, const Scope& scope, std::optional<Act> act) {
  Part part{.program = call.argv.front().text, .inert = true};
  for (size_t i = 1; i < call.argv.size(); ++i) {
    const Field& field = call.argv[i];
    if (field.text.size() > 1 && field.start().starts_with('-')) {
      part.options.push_back(field.text);
    } else {
      part.words.push_back({field.text, field.known()});
    }
  }
  if (act) part.acts.push_back(*act);
  if (is_among(part.program, "echo printf")) {
    part.literal = is_literal(call.argv, {Stream::Kind::inherited});
    add_secrets(call, part);
  }
  absorb(part, call.redirects);
  add(std::move(part), scope);
}

void Walker::add_redirects(const Part& redirects, const Scope& scope) {
  if (!redirects.files.empty() || !redirects.destinations.empty()) add(redirects, scope);
}

Stream Walker::substitute(const Piece& piece, const Scope& scope) {
  if (piece.kind == Piece::Kind::process && piece.text == ">") overlap_from(parts_.size());
  // It may read whatever the command around it is given.
  Stream output = walk(piece.body.front(), scope, {}).output;
  substituted_ = output;
  return output;
}

void Walker::opaque(std::string_view reason) {
  if (parts_.size() > kMaxParts) return budget_.exhaust();
  parts_.push_back({.familiar = false, .opaque = std::string(reason)});
}

void Walker::runs_unseen(std::string_view reason) {
  opaque(reason);
  parts_.back().runs_unseen_text = true;
}

void Walker::add_secrets(const Call& call, Part& part) {
  for (const Field& field : call.argv) add_secret_variables(field, part.secrets);
  if (call.input.kind == Stream::Kind::document) add_secret_variables(call.input.fields.front(), part.secrets);
}

}  // namespace interlock::rules::shell
