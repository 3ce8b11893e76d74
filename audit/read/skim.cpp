#include "audit/read/skim.h"

#include <simdjson.h>

#include <algorithm>
#include <vector>

namespace interlock::audit {
namespace {

template <typename Value, typename Field>
bool take_field(simdjson::dom::element element, Field& field) {
  Value value{};
  if (element.get(value) != simdjson::SUCCESS) return false;
  field = value;
  return true;
}

}  // namespace

std::optional<Skimmed> skim(const std::string& body) {
  // Both keep their memory from one record to the next.
  thread_local simdjson::dom::parser parser;
  thread_local std::vector<std::string_view> names;
  simdjson::dom::object record;
  if (parser.parse(body).get(record) != simdjson::SUCCESS) return {};
  Skimmed found;
  bool has_index = false;
  bool has_kind = false;
  names.clear();
  for (const auto [name, value] : record) {
    names.push_back(name);
    if (name == "index") has_index = take_field<int64_t>(value, found.index);
    if (name == "kind") has_kind = take_field<std::string_view>(value, found.kind);
    if (name == "prev" && !take_field<std::string_view>(value, found.prev)) return {};
    if (name == "payload" && !take_field<std::string_view>(value, found.payload)) return {};
    if (name == "payload_key" && !take_field<int64_t>(value, found.payload_key)) return {};
  }
  // The log writes them in order, which shows in one pass that none occurs twice.
  if (std::ranges::adjacent_find(names, std::greater_equal()) != names.end()) {
    std::ranges::sort(names);
    if (std::ranges::adjacent_find(names) != names.end()) return {};
  }
  return has_index && has_kind ? std::optional(std::move(found)) : std::nullopt;
}

}  // namespace interlock::audit
