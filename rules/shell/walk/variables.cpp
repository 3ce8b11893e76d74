#include "rules/shell/walk/walker.h"
#include "rules/shell/words/addresses.h"
#include "rules/shell/words/environment.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxRelays = 8;
constexpr size_t kMaxVariableName = 256;

bool is_option(const Field& field) { return field.text.size() > 1 && is_among(field.start(), "-* +*"); }

}  // namespace

// Every change to a variable comes through here, since some of them steer later programs.
void Walker::assign(const std::string& name, const Fields& value, Scope& scope) {
  if (scope.variable_count() > kMaxVariables || name.size() > kMaxVariableName) budget_.exhaust();
  if (!budget_.spend(Budget::kStep + scope.variable_count() * 64)) return;
  const Field whole = joined(value);
  expander(scope).check_subscripts(whole.start());
  switch (influence_of(name)) {
    case Influence::none: break;
    case Influence::alters: scope.altered = true; break;
    case Influence::helper:
      if (is_idle_helper(whole)) break;
      if (whole.known()) walk_text(whole, scope.child(), {Stream::Kind::inherited}, name);
      scope.altered = true;
      break;
    case Influence::relay:
      // It may be a list, of which a program tries each.
      for (const std::string& address : whole.known() ? tokens(whole.text, ",| ") : Strings{whole.text}) {
        if (scope.relays.size() >= kMaxRelays) return budget_.exhaust();
        if (!is_among(address, "off direct unix:* /*"))
          add_once(scope.relays, host_destination({address, whole.kind}, 0));
      }
      break;
  }
  scope.wide_globs |= name == "GLOBIGNORE";
  if (name == "OLDPWD") scope.previous_folders = {};
  if (name == "DIRSTACK") scope.pushed.clear();
  scope.set(name, value);
}

void Walker::assign(const Assignment& assignment, Scope& scope) {
  const Fields unknown = {Field::unknown("$" + assignment.name)};
  Fields value;
  bool keyed = !assignment.index.empty();
  for (const Word& index : assignment.index) expander(scope).evaluate(expander(scope).single(index));
  for (const Word& word : assignment.values) {
    for (Field& field : assignment.array ? expander(scope).fields(word) : Fields{expander(scope).single(word)}) {
      keyed |= assignment.array && field.text.starts_with('[');
      value.push_back(std::move(field));
    }
  }
  const Fields* old = scope.value(assignment.name);
  if (assignment.append && old != nullptr && assignment.array) {
    value.insert(value.begin(), old->begin(), old->end());
  } else if (assignment.append && old != nullptr && old->size() == 1 && old->front().known() && value.front().known()) {
    value.front().text.insert(0, old->front().text);
  } else if (assignment.append || (!assignment.array && old != nullptr && old->size() > 1)) {
    keyed = true;
  }
  for (const Field& item : value) {
    budget_.spend(sizeof(Field) + item.text.size());
    if (keyed) expander(scope).check_subscripts("x" + std::string(item.start()));
  }
  assign(assignment.name, keyed ? unknown : value, scope);
}

// For a name that is itself an argument, and so may have a subscript or not be known.
void Walker::assign_named(const Field& name, const Field& value, Scope& scope) {
  if (!name.known()) {
    scope.forget_all();
    scope.altered = true;
  } else if (is_name(name.text)) {
    assign(name.text, {value}, scope);
  } else {
    expander(scope).evaluate(name);
    expander(scope).check_subscripts(value.start());
    const std::string base = name.text.substr(0, name.text.find_first_of("[+"));
    assign(base, {Field::unknown("$" + base)}, scope);
  }
}

void Walker::declare(const Call& call, Scope& scope) {
  const std::string& program = call.argv.front().text;
  const bool scoped = program != "export" && program != "readonly";
  std::string flags;
  for (size_t i = 1; i < call.argv.size() && !budget_.exhausted(); ++i) {
    const Field& field = call.argv[i];
    if (is_option(field)) {
      flags += field.text.substr(0, 16);
      if (scoped && contains(field.text, 'n')) opaque("a variable is made to refer to another");
      continue;
    }
    if (flags.find_first_of("fFp") != std::string::npos) continue;
    const size_t equals = field.start().find('=');
    const Field name = equals == std::string_view::npos ? field : Field{field.text.substr(0, equals)};
    const bool converts = flags.find_first_of("ilucA+") != std::string::npos || (program == "local" && calls_.empty());
    if (equals != std::string_view::npos) {
      const Field value = field.after(equals + 1);
      // Bash reads such a value as an array, and expands it again.
      if (value.known() && value.text.starts_with('(') && value.text.find_first_of("$`<>") != std::string::npos) {
        opaque("an array is given as quoted text");
      }
      if (contains(flags, 'i')) expander(scope).evaluate(value);
      assign_named(name, converts || value.text.starts_with('(') ? Field::unknown("$" + name.text) : value, scope);
    } else if (!name.known()) {
      assign_named(name, name, scope);
    }
    if (!name.known() || !is_name(name.text)) continue;
    Variable variable = scope.get(name.text);
    if (scoped && !calls_.empty()) {
      add_once(locals_, name.text);
      if (equals == std::string_view::npos && flags.find_first_of("aA") == std::string::npos) variable.items = nullptr;
    }
    variable.exported = (variable.exported || program == "export" || contains(flags, 'x')) && !contains(flags, 'n');
    variable.untracked |= converts || program == "readonly" || contains(flags, 'r');
    if (scope.variable_count() > kMaxVariables || !budget_.spend(scope.variable_count() * 64)) return budget_.exhaust();
    scope.put(name.text, variable);
  }
}

// read, mapfile, getopts and printf -v.
void Walker::read(const Call& call, Scope& scope) {
  const std::string& program = call.argv.front().text;
  const std::string_view with_value = program == "read" ? "adinNptu" : program == "printf" ? "v" : "dnOsuCc";
  Fields names;
  bool whole_lines = program == "read";
  for (size_t i = 1; i < call.argv.size(); ++i) {
    const Field& field = call.argv[i];
    if (!is_option(field)) {
      if (program != "printf") names.push_back(field);
      continue;
    }
    const size_t at = field.start().find_first_of(with_value);
    if (at == std::string_view::npos || (at + 1 == field.text.size() && i + 1 == call.argv.size())) continue;
    const char letter = field.text[at];
    const Field value = at + 1 < field.text.size() ? field.after(at + 1) : call.argv[++i];
    if (letter == 'a' || letter == 'v') names.push_back(value);
    if (letter == 'C') opaque(program + " runs a callback");
    whole_lines &= contains("pt", letter) || (letter == 'd' && value.is(""));
  }
  const bool found =
      whole_lines && names.size() == 1 && call.input.kind == Stream::Kind::names && call.input.fields.size() == 1;
  if (program == "getopts" && names.size() > 1) names = {names[1]};
  for (const Field& name : names)
    assign_named(name, found ? call.input.fields.front() : Field::unknown("$" + name.text), scope);
}

void Walker::unset(const Call& call, Scope& scope) {
  for (size_t i = 1; i < call.argv.size() && budget_.spend(Budget::kStep * 64); ++i) {
    const Field& name = call.argv[i];
    if (is_option(name)) continue;
    for (const Definition& definition : definitions_) {
      if (!name.known() || name.text == definition.function->name) scope.define(definition.function->name, nullptr);
    }
    // Without a proxy or a preloaded library, a program is more itself; without PATH, it is looked for here.
    if (name.known() && is_name(name.text) && name.text != "PATH") {
      if (scope.find(name.text) != nullptr) scope.forget(name.text);
    } else {
      assign_named(name, Field::unknown("$" + name.text), scope);
    }
  }
}

}  // namespace interlock::rules::shell
