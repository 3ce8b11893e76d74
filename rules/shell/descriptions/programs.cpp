#include "rules/shell/descriptions/programs.h"

#include <deque>
#include <mutex>

#include "rules/embedded.h"
#include "rules/shell/descriptions/description.h"

namespace interlock::rules::shell {

struct Programs::Table {
  struct Entry {
    std::string_view text;  // of a built-in one
    std::once_flag parsed;
    Description description;
  };
  std::deque<Entry> entries;
  std::map<std::string, Entry*, std::less<>> by_name;
  Strings patterns;  // the names with a *

  Result<void> name_last_entry(const Strings& names) {
    for (const std::string& name : names) {
      if (!by_name.emplace(name, &entries.back()).second)
        return invalid(R"(the program "{}" is described twice)", name);
      if (contains(name, '*')) patterns.push_back(name);
    }
    return {};
  }

  const Description* find(std::string_view program) const {
    if (const auto found = by_name.find(program); found != by_name.end()) {
      Entry& entry = *found->second;
      if (!entry.text.empty()) std::call_once(entry.parsed, [&] { entry.description = read_built_in(entry.text); });
      return &entry.description;
    }
    for (const std::string& pattern : patterns) {
      if (matches_wildcard(pattern, program)) return find(pattern);
    }
    return nullptr;
  }
};

// Parsing all the descriptions would be most of a start's work, and a process looks up few. So only their names are
// read here, from the line after each [[program]]. A unit test checks that this finds what a full parse does.
const Result<Programs::Table>& Programs::built_in() {
  static const Result<Table> table = []() -> Result<Table> {
    constexpr std::string_view kStart = "\n[[program]]\nname = \"";
    Table result;
    for (const EmbeddedFile& file : program_files()) {
      for (size_t at = file.text.find(kStart); at != file.text.npos;) {
        const size_t next = file.text.find(kStart, at + 1);
        const std::string_view text = result.entries.emplace_back().text = file.text.substr(at, next - at);
        const std::string_view names = text.substr(text.find_first_not_of('"', kStart.size()));
        TRY(result.name_last_entry(tokens(names.substr(0, names.find('"')))));
        at = next;
      }
    }
    return result;
  }();
  return table;
}

Result<Programs> Programs::load(const std::vector<const Node*>& tables) {
  if (!built_in()) return Failure(built_in().error());
  auto own = std::make_shared<Table>();
  for (const Node* table : tables) {
    Description& description = own->entries.emplace_back().description;
    TRY_SET(description, read_description(*table));
    if (const Result<void> named = own->name_last_entry(description.names); !named)
      return table->error(named.error().message);
  }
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
