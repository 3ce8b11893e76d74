#include "rules/shell/descriptions/description.h"

namespace interlock::rules::shell {
namespace {

// A program's lists of options that several subcommands take, by name.
using OptionSets = std::map<std::string, std::vector<Option>>;

// In the order of Effect, and then of Act.
const std::vector<std::string_view>& effect_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all = split(
        "text read write remove run tree some in-place target prunes or-here or-input chdir outside data form volume "
        "revision mention "
        "url link host port lookup remote mail bucket database git-remote elsewhere sends downloads "
        "wrapper command line shell helper argument module split interprets assigns clears appends placeholder fetches "
        "device erases pushes switches tags forge patches query-file "
        "hosted configures executable addresses requirements write-out guess doubt "
        "setting sed awk query find rest no-first lists filters garbles instead alters unfamiliar opaque",
        ' ');
    append(all, names_of(Act{}));
    return all;
  }();
  return names;
}

Result<Effects> read_effects(std::string_view text, const Node& where) {
  const std::vector<std::string_view>& names = effect_names();
  Effects effects;
  for (const std::string& word : tokens(text, " \t\r\n+")) {
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) {
      return where.error(fmt::format(R"(unknown effect "{}"; the nearest valid one is "{}")", shorten(word, 64),
                                     nearest(word, names)));
    }
    const auto index = static_cast<size_t>(found - names.begin());
    index < kEffectCount ? effects.add(static_cast<Effect>(index))
                         : effects.add(static_cast<Act>(index - kEffectCount));
  }
  return effects;
}

// The words of a string, or of a list of strings.
Result<Strings> read_words(const Node& node) {
  TRY_SET(const Strings strings, node.strings());
  return tokens(join(strings, " "), " \t\r\n");
}

Result<Option> read_option(std::string_view entry, const Node& where) {
  const size_t mark = std::min(entry.find_first_of("=?:"), entry.size());
  Option option{.spellings = tokens(entry.substr(0, mark), ",")};
  const auto is_option = [](const std::string& spelling) { return spelling.size() > 1 && contains("-+", spelling[0]); };
  if (option.spellings.empty() || !std::ranges::all_of(option.spellings, is_option)) {
    return where.error(fmt::format(R"("{}" is not an option such as "-o,--output=write")", shorten(entry, 64)));
  }
  const std::string_view rest = entry.substr(mark);
  if (rest.starts_with('?')) option.value = Option::Value::attached;
  if (rest.starts_with('=')) option.value = rest.starts_with("==") ? Option::Value::two : Option::Value::one;
  if (!rest.empty()) {
    TRY_SET(option.effects, read_effects(rest.substr(option.value == Option::Value::two ? 2 : 1), where));
  }
  return option;
}

Result<void> read_options(const Node& node, const OptionSets& sets, std::vector<Option>& options) {
  TRY_SET(const Strings entries, read_words(node));
  for (const std::string& entry : entries) {
    if (!entry.starts_with('@')) {
      TRY_SET(options.emplace_back(), read_option(entry, node));
      continue;
    }
    const auto set = sets.find(entry.substr(1));
    if (set == sets.end())
      return node.error(fmt::format(R"("{}" is not among the program's "sets")", shorten(entry, 64)));
    append(options, set->second);
  }
  return {};
}

Result<void> read_roles(const Node& node, std::vector<Role>& roles) {
  TRY_SET(const Strings entries, read_words(node));
  for (const std::string_view entry : entries) {
    const bool repeats = entry.ends_with("...");
    if (repeats && std::ranges::any_of(roles, &Role::repeats))
      return node.error(R"(only one operand may end in "...")");
    TRY_SET(const Effects effects, read_effects(entry.substr(0, entry.size() - (repeats ? 3 : 0)), node));
    roles.push_back({effects, repeats});
  }
  return {};
}

Result<void> read_files(const Node& node, std::vector<NamedEffects>& files) {
  TRY_SET(const Strings entries, read_words(node));
  for (const std::string& entry : entries) {
    const size_t colon = entry.find(':');
    if (colon == std::string::npos)
      return node.error(R"(each file is written as EFFECTS:PATH, such as "run:Makefile")");
    TRY_SET(const Effects effects, read_effects(entry.substr(0, colon), node));
    files.push_back({entry.substr(colon + 1), effects});
  }
  return {};
}

Result<void> read_style(const Node& node, Style& style) {
  TRY_SET(const Strings words, read_words(node));
  for (const std::string& word : words) {
    if (!is_among(word, "exact single-dash bundled plus")) {
      return node.error(R"("style" must be made of "exact", "single-dash", "bundled" and "plus")");
    }
  }
  style = {includes(words, "exact"), includes(words, "single-dash"), includes(words, "bundled"),
           includes(words, "plus")};
  return {};
}

Result<void> read_unlisted(const Node& node, std::optional<Unlisted>& unlisted) {
  TRY_SET(const Strings words, read_words(node));
  const std::string word = join(words, " ");
  if (!is_among(word, "doubt open harmless")) return node.error(R"("unlisted" must be "doubt", "open" or "harmless")");
  unlisted = word == "doubt" ? Unlisted::doubt : word == "open" ? Unlisted::open : Unlisted::harmless;
  return {};
}

Result<void> read_does(const Node& node, Effects& effects) {
  TRY_SET(const Strings words, read_words(node));
  TRY_SET(effects, read_effects(join(words, " "), node));
  return {};
}

Result<void> read_keys(const Node& table, const OptionSets& sets, Description& description);

Result<void> read_entries(const Node& node, const OptionSets& sets, Description& parent) {
  if (!node.is_table()) return node.error(fmt::format(R"("{}" must be a table)", node.key()));
  for (const Node& entry : node.children()) {
    Description child;
    if (is_among(node.key(), "settings variables") || !entry.is_table()) {
      TRY(read_does(entry, child.does));
    } else {
      TRY(node.key() == "when" ? entry.allow_keys({"does", "operands", "files", "options", "implies", "when"})
                               : entry.allow_keys({"does", "alone", "operands", "files", "options", "leading",
                                                   "unlisted", "settings", "variables", "commands", "when"}));
      TRY(read_keys(entry, sets, child));
    }
    if (node.key() == "settings") {
      parent.settings.push_back({lower(entry.key()), child.does});
    } else if (node.key() == "variables") {
      parent.variables.push_back({lower(entry.key()), child.does});
    } else if (node.key() == "when") {
      child.names = tokens(entry.key());
      parent.when.push_back(std::move(child));
    } else {
      for (const std::string& names : tokens(entry.key())) {
        child.names = tokens(names, ",");
        parent.commands.push_back(child);
      }
    }
  }
  return {};
}

Result<void> read_key(const Node& node, const OptionSets& sets, Description& description) {
  const std::string& key = node.key();
  if (key == "does") return read_does(node, description.does);
  if (key == "alone") return read_does(node, description.alone);
  if (key == "operands") return read_roles(node, description.operands.emplace());
  if (key == "files") return read_files(node, description.files.emplace());
  if (key == "options") return read_options(node, sets, description.options);
  if (key == "leading") return read_options(node, sets, description.leading);
  if (key == "unlisted") return read_unlisted(node, description.unlisted);
  if (key == "style") return read_style(node, description.style);
  if (is_among(key, "settings variables commands when")) return read_entries(node, sets, description);
  if (key == "port" || key == "sets") return {};
  Strings& words = key == "name"    ? description.names
                   : key == "local" ? description.local
                   : key == "hooks" ? description.hooks
                   : key == "usual" ? description.usual
                                    : description.implies;
  TRY_SET(words, read_words(node));
  return {};
}

Result<void> read_keys(const Node& table, const OptionSets& sets, Description& description) {
  for (const Node& node : table.children()) TRY(read_key(node, sets, description));
  return table.read("port", description.port, 1, 65535);
}

}  // namespace

const Description* Description::subcommand(std::string_view word) const {
  const Description* by_pattern = nullptr;
  for (const Description& command : commands) {
    for (const std::string& name : command.names) {
      if (name == word) return &command;
      if (by_pattern == nullptr && contains(name, '*') && matches_wildcard(name, word)) by_pattern = &command;
    }
  }
  return by_pattern;
}

std::string Description::canonical(std::string_view word) const {
  return includes(names, word) ? names.front() : std::string(word);
}

Result<Description> read_description(const Node& table) {
  TRY(table.allow_keys({"name", "does", "alone", "operands", "files", "options", "leading", "settings", "commands",
                        "when", "style", "port", "local", "hooks", "unlisted", "sets", "variables", "usual"}));
  OptionSets sets;
  if (const Node* node = table.find("sets")) {
    if (!node->is_table()) return node->error(R"("sets" must be a table)");
    for (const Node& set : node->children()) TRY(read_options(set, {}, sets[set.key()]));
  }
  Description description;
  TRY(read_keys(table, sets, description));
  if (description.names.empty() || contains(join(description.names, ""), '/')) {
    return table.error(R"(a program needs a "name", without a folder)");
  }
  return description;
}

Description read_built_in(std::string_view text) {
  const auto read = [&]() -> Result<Description> {
    TRY_SET(const Node root, Node::parse(text, "a built-in description"));
    const std::vector<const Node*> tables = root.items("program");
    return tables.size() == 1 ? read_description(*tables[0]) : invalid("it is not one [[program]] table");
  };
  return read().value_or(Description{.does = {Effect::opaque}, .is_broken = true});
}

}  // namespace interlock::rules::shell
