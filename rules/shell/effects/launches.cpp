#include "base/os/files.h"
#include "rules/shell/effects/describer.h"

namespace interlock::rules::shell {
namespace {

bool is_assignment(const Field& field) {
  const size_t equals = field.start().find('=');
  return equals != std::string_view::npos && equals > 0;
}

// env splits the text much as a shell would, and reads the result as its own arguments again.
void split_first(Launch& launch) {
  launch.kind = Launch::Kind::line;
  launch.line = joined({{"env"}, launch.fields.front(), {"\"$@\""}});
  if (launch.fields.front().text.find_first_of("\\#;&|<>()`\n") != std::string::npos)
    launch.line.kind = Field::Kind::unknown;
  launch.fields.erase(launch.fields.begin());
}

}  // namespace

void Describer::add_launches() {
  const Effects& effects = use_.effects;
  Launch launch{.folders = folders_};
  auto first = command_.begin();
  if (effects.has(Effect::assigns) && !effects.has(Effect::split)) {
    if (first != command_.end() && first->is("-")) ++first;
    for (; first != command_.end() && is_assignment(*first); ++first) launch.environment.push_back(*first);
  }
  launch.fields.assign(first, command_.end());

  // An unquoted variable before the command may split into another command.
  const auto shifts = [](const Claim& claim) {
    return claim.value.splits && !claim.effects.has_any({Effect::command, Effect::line, Effect::argument, Effect::run});
  };
  if (effects.has(Effect::wrapper) && !launch.fields.empty()) {
    arguments_.doubtful |=
        std::ranges::any_of(claims_, shifts) || std::ranges::any_of(launch.environment, &Field::splits);
  }

  if (effects.has(Effect::argument)) {
    pass_arguments(launch.fields);
  } else if (effects.has(Effect::appends)) {
    launch_for_items(std::move(launch));
  } else if (!launch.fields.empty()) {
    if (effects.has(Effect::split)) split_first(launch);
    if (effects.has(Effect::module)) look_for_module(launch.fields.front().text);
    if (effects.has(Effect::fetches)) look_for_package(launch.fields.front());
    if (effects.has(Effect::line)) {
      launch.kind = Launch::Kind::line;
      launch.line = joined(std::exchange(launch.fields, {}));
    }
    use_.launches.push_back(std::move(launch));
  }
  if (effects.has(Effect::interprets) && use_.launches.empty()) launch_input();
}

// The first is the shell's $0, unless it may stand for several.
void Describer::pass_arguments(const Fields& arguments) {
  if (arguments.empty() || use_.launches.empty()) return;
  const bool several = arguments.front().splits || arguments.front().kind == Field::Kind::beneath;
  use_.launches.back().fields.assign(arguments.begin() + (several ? 0 : 1), arguments.end());
}

void Describer::launch_for_items(Launch launch) {
  if (use_.effects.has(Effect::line)) launch.kind = Launch::Kind::line;
  if (launch.kind == Launch::Kind::argv && launch.fields.empty()) return;
  std::optional<Field> placeholder;
  if (use_.effects.has(Effect::placeholder)) placeholder.emplace();
  for (const Claim& claim : claims_) {
    if (claim.effects.has(Effect::placeholder)) placeholder = claim.value;
  }
  const bool piped = use_.part.files.empty() && !use_.effects.has(Effect::garbles);
  append(use_.launches, with_items(std::move(launch), placeholder, piped ? context_.input : Stream()));
}

// Python searches the current folder first.
void Describer::look_for_module(const std::string& name) {
  for (const std::string& path : locate({name.substr(0, name.find('.'))}, folders_)) {
    for (const char* ending : {".py", "/__main__.py", "/__init__.py"}) {
      if (!exists(path + ending) && !includes(context_.changed, path + ending)) continue;
      use_file({path + ending}, FileUse::Action::run);
      use_.effects.add(Act::script);
      use_.effects.add(Effect::alters);
    }
  }
}

// Also removes the version from NAME@VERSION.
void Describer::look_for_package(Field& package) {
  const Strings local = locate({"node_modules/.bin/" + package.text}, folders_);
  if (local.size() == 1 && exists(local.front())) return;
  // Anyone may publish a package that is named like a familiar program.
  use_.effects.add(Act::install);
  use_.effects.add(Effect::alters);
  apply_network(package, {Effect::link});
  if (package.known() && !has_scheme(package))
    package.text.resize(std::min(package.text.find('@', 1), package.text.size()));
}

// A shell that was given no command runs its script, or else its input.
void Describer::launch_input() {
  const bool has_script = use_.effects.has(Effect::run) && !arguments_.operands.empty();
  const Field script = has_script ? arguments_.operands.front() : Field{"-"};
  if (script.is("-") || script.is("/dev/stdin")) {
    use_.launches.push_back({.kind = Launch::Kind::input, .folders = folders_});
  } else if (is_descriptor(script) ||
             (script.splits && arguments_.operands.size() > 1 && script.fixed == 0 && !contains(script.text, '/'))) {
    // Another pipe, or a word that may turn out to be -c.
    launch_line(Field::unknown(script.text));
  }
}

}  // namespace interlock::rules::shell
