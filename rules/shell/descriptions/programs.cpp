#include "rules/shell/descriptions/programs.h"

#include <map>

#include "rules/embedded.h"
#include "rules/shell/descriptions/description.h"

namespace interlock::rules::shell {

struct Programs::Table {
  std::vector<Description> descriptions;
  std::map<std::string, size_t, std::less<>> by_name;
  Strings patterns;  // the names with a *

  Result<void> add(const Node& table) {
    TRY_SET(Description description, read_description(table));
    for (const std::string& name : description.names) {
      if (!by_name.emplace(name, descriptions.size()).second) {
        return table.error(fmt::format(R"(the program "{}" is described twice)", name));
      }
      if (contains(name, '*')) patterns.push_back(name);
    }
    descriptions.push_back(std::move(description));
    return {};
  }

  const Description* find(std::string_view program) const {
    if (const auto found = by_name.find(program); found != by_name.end()) return &descriptions[found->second];
    for (const std::string& pattern : patterns) {
      if (matches_wildcard(pattern, program)) return find(pattern);
    }
    return nullptr;
  }
};

const Result<Programs::Table>& Programs::built_in() {
  static const Result<Table> table = []() -> Result<Table> {
    Table result;
    for (const EmbeddedFile& file : program_files()) {
      TRY_SET(const Node root, Node::parse(file.text, fmt::format("programs/{}.toml", file.name)));
      TRY(root.allow_keys({"program"}));
      for (const Node& list : root.children()) {
        for (const Node* program : list.items()) TRY(result.add(*program));
      }
    }
    return result;
  }();
  return table;
}

Result<Programs> Programs::load(const std::vector<const Node*>& tables) {
  if (!built_in()) return Failure(built_in().error());
  auto own = std::make_shared<Table>();
  for (const Node* table : tables) TRY(own->add(*table));
  Programs programs;
  programs.own_ = std::move(own);
  return programs;
}

const Description* Programs::find(std::string_view program) const {
  if (const Description* own = own_ ? own_->find(program) : nullptr) return own;
  return built_in() ? built_in()->find(program) : nullptr;
}

Strings Programs::canonical_words(std::string_view program, Strings words) const {
  const Description* level = find(program);
  for (std::string& word : words) {
    if (word.starts_with('-')) continue;
    if (level != nullptr) level = level->subcommand(word);
    if (level != nullptr) word = level->canonical(word);
  }
  return words;
}

}  // namespace interlock::rules::shell
