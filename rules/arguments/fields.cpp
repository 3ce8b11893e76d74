#include "rules/arguments/fields.h"

#include <map>

#include "rules/arguments/arguments.h"

namespace interlock::rules {
namespace {

using Read = std::function<Strings(const std::string&)>;

bool is_structure(const Json& value) { return value.is_object() || value.is_array(); }

// Such as {"name": "Ann", "email": "ann@corp.example"}, which keeps nothing from the other items.
bool is_only_address(const Json& item, const Strings& paths) {
  return item.is_object() && std::ranges::all_of(item.members(), [&](const Json::Member& member) {
           return member.value.is_string() && (member.key == "name" || includes(paths, member.key));
         });
}

void add_values(const Json& value, const Strings& paths, bool together, const Read& read, Strings& found);

void add_values_of_list(const Json& list, const Strings& paths, bool together, const Read& read, Strings& found) {
  const auto is_address = [&](const Json& item) { return is_only_address(item, paths); };
  together = together || std::ranges::all_of(list.items(), is_address);
  std::optional<Strings> common;
  for (const Json& item : list.items()) {
    Strings own;
    add_values(item, paths, false, read, together ? found : own);
    if (common) std::erase_if(own, [&](const std::string& text) { return !includes(*common, text); });
    common = std::move(own);
  }
  for (std::string& text : common.value_or(Strings())) found.push_back(std::move(text));
}

void add_values(const Json& value, const Strings& paths, bool together, const Read& read, Strings& found) {
  constexpr size_t kMaxValues = 1000;
  if (value.is_array()) return add_values_of_list(value, paths, together, read, found);
  const auto take = [&](std::string_view, const std::string& text) {
    if (found.size() < kMaxValues) std::ranges::move(read(text), std::back_inserter(found));
  };
  std::map<std::string, Strings> deeper;
  for (const std::string& path : paths) {
    const size_t dot = value.find(path) != nullptr ? path.npos : path.find('.');
    const std::string key = path.substr(0, dot);
    if (dot != path.npos) deeper[key].push_back(path.substr(dot + 1));
    const Json& leaf = value[key.ends_with("[]") ? key.substr(0, key.size() - 2) : key];
    // The whole of an object is not an address, and any of its texts might be a stranger's.
    if (dot == path.npos && !leaf.is_object() && std::ranges::none_of(leaf.items(), is_structure))
      each_leaf(leaf, take);
  }
  for (const auto& [key, rest] : deeper) {
    const bool is_marked = key.ends_with("[]");
    add_values(value[is_marked ? key.substr(0, key.size() - 2) : key], rest, is_marked, read, found);
  }
}

bool is_deeper(const Json& value, int levels) {
  return levels < 0 ||
         std::ranges::any_of(
             value.items(), [&](const Json& item) { return is_deeper(item, levels - 1); }) ||
         std::ranges::any_of(
             value.members(), [&](const Json::Member& one) { return is_deeper(one.value, levels - 1); });
}

bool holds_nothing(const Json& value) {
  return is_structure(value) && value.items().empty() &&
         std::ranges::all_of(value.members(), [](const Json::Member& member) { return holds_nothing(member.value); });
}

}  // namespace

Json structure_of(const Json& output) {
  if (output.is_string()) {
    const std::string_view text = trim(output.string());
    if (text.size() > kMaxStructuredBytes || (!text.starts_with('{') && !text.starts_with('['))) return {};
    return Json::parse(text).value_or(Json());
  }
  // MCP wraps whatever is no object.
  // If it is empty, the text may still hold a record.
  if (const Json& inner = output["structuredContent"];
      inner.is_object() && (!holds_nothing(inner) || output["content"].items().empty()))
    return inner.members().size() == 1 && inner.find("result") != nullptr ? structure_of(inner["result"]) : inner;
  const Json::Array& blocks = output.is_array() ? output.items() : output["content"].items();
  const auto is_block = [](const Json& block) { return block["type"] == Json("text") && block["text"].is_string(); };
  if (!std::ranges::any_of(blocks, is_block)) return is_structure(output) ? output : Json();
  if (blocks.size() == 1) return structure_of(blocks[0]["text"]);
  return json_array(blocks, [](const Json& block) { return structure_of(block["text"]); });
}

Json fields_to_report(const Json& output) {
  constexpr int kMaxDepth = 16;
  Json structured = structure_of(output);
  if (structured.is_null() || is_deeper(structured, kMaxDepth) || structured.dump().size() > kMaxStructuredBytes)
    return {};
  return structured;
}

std::optional<Strings> common_values(const Json& value, const Strings& paths, const Read& read) {
  if (holds_nothing(value)) return {};
  Strings found;
  add_values(value, paths, false, read, found);
  return found;
}

}  // namespace interlock::rules
