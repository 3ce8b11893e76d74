// Programs that run a command for each of many names: find, xargs and parallel.
#include "rules/shell/effects/use.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxItems = 16;  // more folders than this are not told apart
constexpr size_t kMaxItemBytes = 512;

Fields few(const Fields& items) {
  const bool too_long = std::ranges::any_of(items, [](const Field& item) { return item.text.size() > kMaxItemBytes; });
  return items.size() > kMaxItems || too_long ? Fields{with_values(Field::unknown("one of many names"), items)} : items;
}

Launch filled(Launch launch, std::string_view placeholder, const Field& item) {
  for (Field& field : launch.fields) field = substitute(field, placeholder, item);
  return launch;
}

// -newerXY stands for a family.
const Option* primary_of(const Description& program, const std::string& word) {
  const std::string spelling = word.starts_with("-newer") ? "-newer" : word;
  const auto found =
      std::ranges::find_if(program.options, [&](const Option& option) { return includes(option.spellings, spelling); });
  return found == program.options.end() ? nullptr : &*found;
}

// Moves `at` past the folders.
Fields starting_points(const Fields& argv, size_t& at) {
  while (at < argv.size() && is_among(argv[at].text, "-H -L -P -O* -D -E -X -x -s -d --"))
    at += argv[at].is("-D") ? 2 : 1;
  Fields roots;
  for (; at < argv.size() && !is_among(argv[at].text, "-* ( !"); ++at) {
    const Field& root = argv[at];
    roots.push_back(root.kind == Field::Kind::unknown ? Field::unknown(root.text) : Field::beneath(root.text));
  }
  if (includes(argv, Field{"-files0-from"})) return {Field::unknown("a name from a list")};
  return roots.empty() ? Fields{Field::beneath(".")} : few(roots);
}

// `at` is at the -exec, and ends at its ";" or "+".
void add_commands(const Fields& argv, size_t& at, const Fields& roots, const Folders& folders, Use& use) {
  const bool in_place = argv[at].text.ends_with("dir");
  Launch launch{.folders = in_place ? Folders() : folders};
  for (++at; at < argv.size() && !argv[at].is(";") && !(argv[at].is("+") && contains(argv[at - 1].text, "{}")); ++at) {
    launch.fields.push_back(argv[at]);
  }
  if (launch.fields.empty()) return;
  for (Field root : roots) {
    if (const Strings paths = locate(root, folders); in_place && paths.size() == 1) root.text = paths.front();
    use.launches.push_back(filled(launch, "{}", root));
  }
}

// parallel hands its command to a shell, with each item quoted.
std::vector<Launch> parallel_lines(Launch launch, std::string_view placeholder, Fields items) {
  const auto mark =
      std::ranges::find_if(launch.fields, [](const Field& field) { return field.text.starts_with(":::"); });
  if (mark != launch.fields.end()) {
    items = mark->is(":::") ? few({mark + 1, launch.fields.end()}) : Fields{Field::unknown("a name from a list")};
  }
  const Field command = joined({launch.fields.begin(), mark});
  launch.line = command;
  if (command.text.empty() || contains(command.text, "{=")) launch.line = Field::unknown("parallel's input");
  if (launch.line.known()) {
    std::string& text = launch.line.text;
    text.clear();
    for (std::string_view rest = command.text; !rest.empty();) {
      const std::string_view derived = rest.substr(0, rest.substr(0, 5).find('}') + 1);
      const bool whole = rest.starts_with(placeholder);
      const bool cut = !whole && is_among(derived, "{.} {/} {//} {/.} {#} {%} {1*} {2*} {3*}");
      text += whole ? "\"$1\"" : cut ? "\"$PARALLEL_ITEM\"" : rest.substr(0, 1);
      rest.remove_prefix(whole ? placeholder.size() : cut ? derived.size() : 1);
    }
    if (text == command.text) text += " \"$1\"";
  }
  std::vector<Launch> launches;
  for (const Field& item : items) {
    launch.fields = {item};
    launches.push_back(launch);
  }
  return launches;
}

}  // namespace

void describe_find(const Description& program, const Fields& argv, const Context& context, Use& use) {
  Part& part = use.part;
  size_t at = 1;
  const Fields roots = starting_points(argv, at);
  for (const Field& root : roots) part.words.push_back({root.text, root.kind != Field::Kind::unknown});
  use.output = {Stream::Kind::names, roots};
  for (; at < argv.size(); ++at) {
    const std::string& word = argv[at].text;
    if (word == "!") add_once(part.options, std::string("-not"));
    if (!word.starts_with('-')) continue;
    if (part.options.size() < 256) add_once(part.options, word);
    if (is_among(word, "-printf -ls -exec -execdir -ok -okdir")) use.output = {};
    if (is_among(word, "-exec -execdir -ok -okdir")) {
      add_commands(argv, at, roots, context.folders, use);
    } else if (word == "-delete") {
      for (const Field& root : roots)
        add_file(part, root, context.folders, FileUse::Action::remove, FileUse::Reach::some);
    } else if (is_among(word, "-fprint -fprint0 -fprintf -fls -files0-from") && ++at < argv.size()) {
      add_file(part, argv[at], context.folders,
               word == "-files0-from" ? FileUse::Action::read : FileUse::Action::write);
      if (word == "-fprintf") ++at;
    } else if (const Option* primary = primary_of(program, word)) {
      if (primary->value != Option::Value::none) ++at;
      const bool picks = is_among(word, "-name -iname") && at < argv.size() && argv[at].known();
      if (picks && part.values.size() < 256) part.values.push_back(shorten(argv[at].text, 256));
    } else if (word != "-" && word != "--") {
      part.familiar = false;
      part.altered = true;
    }
  }
}

std::vector<Launch> with_items(Launch launch, const std::optional<Field>& placeholder, const Stream& input) {
  const Fields items =
      input.kind == Stream::Kind::names ? few(input.fields) : Fields{Field::unknown("a name from the input")};
  const std::string mark = placeholder && !placeholder->text.empty() ? placeholder->text : "{}";
  if (placeholder && !placeholder->known()) return {{.fields = {*placeholder}}};
  if (launch.kind == Launch::Kind::line) return parallel_lines(std::move(launch), mark, items);
  if (!placeholder) {
    append(launch.fields, items);
    return {launch};
  }
  std::vector<Launch> launches;
  launches.reserve(items.size());
  for (const Field& item : items) launches.push_back(filled(launch, mark, item));
  return launches;
}

}  // namespace interlock::rules::shell
