#include "base/text/path.h"
#include "rules/shell/walk/understand.h"
#include "rules/shell/walk/walker.h"

namespace interlock::rules::shell {
namespace {

using Kind = Command::Kind;

// One field for all the values of a loop that is too long to follow one by one.
Field any_of(const Fields& values, const std::string& name) {
  const Field unknown = Field::unknown("$" + name);
  const std::string folder = values.empty() ? "" : parent_path(values.front().text);
  const bool siblings = std::ranges::all_of(values, [&](const Field& value) {
    return value.known() && parent_path(value.text) == folder && file_name(value.text) != ".." &&
           contains(value.text, '.');
  });
  return with_values(siblings && !values.empty() ? Field::beneath(folder) : unknown, values);
}

}  // namespace

std::vector<Part> understand(std::string_view line, const Programs& programs, const Places& places) {
  return Walker(programs, places).parts_of(line);
}

Walker::Walker(const Programs& programs, const Places& places) : programs_(programs), places_(places) {}

std::vector<Part> Walker::parts_of(std::string_view line) {
  Scope scope;
  if (!places_.cwd.empty()) scope.folders = {places_.cwd};
  if (!places_.home.empty()) scope.put("HOME", {std::make_shared<const Fields>(Fields{{places_.home}}), true});
  const Scope last =
      walk_text({std::string(line.substr(0, kMaxLineBytes + 1))}, scope, {Stream::Kind::inherited}, "").merged();
  // A trap runs at some later point, most often the end.
  for (const Field& action : std::exchange(traps_, {})) walk_text(action, last, {}, "trap");
  if (overlap_) mark_loop(*overlap_);
  walk_uncalled_functions();
  if (budget_.exhausted())
    parts_.push_back(
        {.familiar = false, .opaque = "the line is too large or too deeply nested to follow", .cut_short = true});
  if (parts_.empty()) parts_.push_back({.inert = true});
  return std::move(parts_);
}

// A later line may call them, in a shell that lives on.
void Walker::walk_uncalled_functions() {
  // By index, since walking one may define more.
  for (size_t i = 0; i < definitions_.size(); ++i) {
    const Definition definition = definitions_[i];
    if (called_.contains(definition.function)) continue;
    call_function(*definition.function, {.argv = {{definition.function->name}, Field::unknown("$@")}},
                  definition.scope);
  }
}

// As Budget::enter().
bool Walker::enter_level() {
  if (parts_.size() > kMaxParts) budget_.exhaust();
  return budget_.enter();
}

Outcome Walker::walk_text(const Field& text, const Scope& scope, const Stream& input, std::string_view runner) {
  if (!text.known()) {
    runs_unseen(std::string(runner) + " runs text that is known only at run time");
    // Deny rules should still see the commands that are written out.
    if (text.fixed == 0) return Outcome::either_way(scope);
  }
  constexpr size_t kCostPerByte = 8;
  if (!budget_.spend(text.text.size() * kCostPerByte)) return Outcome::either_way(scope);
  const Script& script = scripts_.emplace_back(parse(text.text));
  budget_.spend(script.nodes * Budget::kStep);
  Outcome outcome = walk(script.root, scope, input);
  if (!script.error.empty() && text.known()) opaque("the line cannot be parsed: " + script.error);
  if (script.is_past_limit && !parts_.empty()) parts_.back().cut_short = true;
  return outcome;
}

Outcome Walker::walk(const Command& command, Scope scope, const Stream& input) {
  budget_.spend(scope.variable_count() * 32 + (scope.pushed.size() + scope.relays.size()) * Budget::kStep);
  for (const std::string& folder : scope.folders) budget_.spend(folder.size() * 32);
  for (const Field& field : input.fields) budget_.spend(sizeof(Field) + field.text.size() / 8);
  if (!enter_level()) return Outcome::either_way(scope);
  Outcome outcome;
  if (command.kind == Kind::simple) {
    outcome = simple(command, std::move(scope), input);
  } else {
    Part redirects;
    const Stream redirected = redirect(command, scope, input, redirects);
    add_redirects(redirects, scope);
    outcome = walk_compound(command, scope, redirected);
    if (!command.redirects.empty()) outcome.output = {};
    if (may_not_start(command)) outcome.failed = Scope::merge(outcome.failed, scope);
  }
  budget_.leave();
  return outcome;
}

Outcome Walker::walk_compound(const Command& command, Scope scope, const Stream& input) {
  switch (command.kind) {
    case Kind::chain: return chain(command, scope, input);
    case Kind::pipeline: return pipeline(command, scope, input);
    case Kind::branch: return branch(command, scope, input);
    case Kind::choice: return choice(command, scope, input);
    case Kind::each:
    case Kind::repeat: return loop(command, scope, input);
    case Kind::test:
    case Kind::arithmetic: return test(command, scope);
    case Kind::background: overlap_from(parts_.size()); [[fallthrough]];
    case Kind::subshell: return {scope, scope, walk(command.children.front(), scope, input).output};
    case Kind::negation: {
      const Outcome outcome = walk(command.children.front(), scope, input);
      return {outcome.failed, outcome.succeeded};
    }
    case Kind::function:
      if (definitions_.size() >= kMaxVariables) budget_.exhaust();
      scope.define(command.name, &command);
      if (std::ranges::count(definitions_, &command, &Definition::function) == 0)
        definitions_.push_back({&command, scope});
      return Outcome::either_way(scope);
    default: return sequence(command, scope, input);
  }
}

Outcome Walker::sequence(const Command& command, const Scope& scope, const Stream& input) {
  Outcome outcome = Outcome::either_way(scope);
  for (const Command& child : command.children) outcome = walk(child, outcome.merged(), input);
  if (command.children.size() > 1) outcome.output = {};
  return outcome;
}

Outcome Walker::chain(const Command& command, const Scope& scope, const Stream& input) {
  Outcome outcome = walk(command.children.front(), scope, input);
  for (size_t i = 1; i < command.children.size() && !budget_.exhausted(); ++i) {
    const Command& child = command.children[i];
    const Outcome next = walk(child, child.after_failure ? outcome.failed : outcome.succeeded, input);
    outcome.succeeded = child.after_failure ? Scope::merge(outcome.succeeded, next.succeeded) : next.succeeded;
    outcome.failed = child.after_failure ? next.failed : Scope::merge(outcome.failed, next.failed);
  }
  outcome.output = {};
  return outcome;
}

Outcome Walker::pipeline(const Command& command, const Scope& scope, const Stream& input) {
  Outcome last{scope, scope, input};
  for (const Command& child : command.children) last = walk(child, scope, last.output);
  const Scope after = scope.last_pipe ? Scope::merge(scope, last.merged()) : scope;
  return {after, after, last.output};
}

Outcome Walker::branch(const Command& command, const Scope& scope, const Stream& input) {
  Scope untaken = scope;
  std::vector<Scope> ends;
  size_t i = 0;
  for (; i + 1 < command.children.size(); i += 2) {
    const Outcome condition = walk(command.children[i], untaken, input);
    ends.push_back(walk(command.children[i + 1], condition.succeeded, input).merged());
    untaken = condition.failed;
  }
  Scope after = i < command.children.size() ? walk(command.children[i], untaken, input).merged() : untaken;
  for (const Scope& end : ends) after = Scope::merge(after, end);
  return Outcome::either_way(after);
}

// An arm may fall through to the next, so each starts from what the earlier ones may have left.
Outcome Walker::choice(const Command& command, Scope scope, const Stream& input) {
  for (const Word& word : command.words) expander(scope).single(word);
  for (const Command& arm : command.children) scope = Scope::merge(scope, walk(arm, scope, input).merged());
  return Outcome::either_way(scope);
}

Outcome Walker::test(const Command& command, Scope scope) {
  const bool numeric = command.kind == Kind::arithmetic || std::ranges::any_of(command.words, [](const Word& word) {
                         return is_among(bare_text(word), "-eq -ne -lt -le -gt -ge -v");
                       });
  for (const Word& word : command.words) {
    const Field value = expander(scope).single(word);
    if (numeric) expander(scope).evaluate(value);
  }
  add({.program = command.kind == Kind::test ? "[[" : "((", .inert = true}, scope);
  return Outcome::either_way(scope);
}

Outcome Walker::loop(const Command& command, const Scope& scope, const Stream& input) {
  ++open_loops_;
  Outcome outcome = command.kind == Kind::each ? each(command, scope, input)
                                               : Outcome::either_way(until_stable(command, scope, input, {}));
  // A jump may lead out of several loops, or out of the function around them.
  if (--open_loops_ == 0 && calls_.empty()) jumps_.reset();
  return outcome;
}

Outcome Walker::each(const Command& command, Scope scope, const Stream& input) {
  Fields values;
  for (const Word& word : command.words) append(values, expander(scope).fields(word));
  const bool countable = !values.empty() && std::ranges::all_of(values, &Field::known);
  if (values.empty() || values.size() * passes_ > kMaxLoopPasses) {
    return Outcome::either_way(until_stable(command, scope, input, any_of(values, command.name)));
  }
  const size_t first = parts_.size();
  const size_t outer_passes = std::exchange(passes_, passes_ * values.size());
  // A glob may match other names by the time that the loop runs, or none, so each pass may also be skipped.
  for (const Field& value : values) {
    if (countable) {
      Scope inside = scope;
      assign(command.name, {value}, inside);
      scope = with_jumps(Scope::merge(scope, walk(command.children.front(), inside, input).merged()));
    } else {
      scope = until_stable(command, scope, input, value);
    }
  }
  passes_ = outer_passes;
  mark_loop(first);
  return Outcome::either_way(scope);
}

// Walks a loop again until one more pass would teach nothing new, and keeps the parts of the last pass alone. That
// comes soon, since merging only ever forgets.
Scope Walker::until_stable(const Command& loop, Scope scope, const Stream& input, const Field& item) {
  const size_t first = parts_.size();
  for (;;) {
    Scope inside = scope;
    Scope leaving = scope;
    if (loop.kind == Kind::each) {
      assign(loop.name, {item}, inside);
    } else {
      const Outcome condition = walk(loop.children.front(), scope, input);
      inside = loop.name == "until" ? condition.failed : condition.succeeded;
      leaving = condition.merged();
    }
    const Scope next = with_jumps(Scope::merge(scope, walk(loop.children.back(), inside, input).merged()));
    if (next == scope || budget_.exhausted()) {
      mark_loop(first);
      return Scope::merge(scope, leaving);
    }
    scope = next;
    parts_.resize(first);
  }
}

Scope Walker::with_jumps(const Scope& scope) const { return jumps_ ? Scope::merge(scope, *jumps_) : scope; }

// A background job, a >( ) or an open socket can be fed by commands that are written after it.
void Walker::overlap_from(size_t first) { overlap_ = std::min(first, overlap_.value_or(first)); }

void Walker::mark_loop(size_t first) {
  ++loops_;
  for (size_t i = first; i < parts_.size(); ++i) parts_[i].loop = loops_;
}

}  // namespace interlock::rules::shell
