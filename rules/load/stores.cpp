#include "rules/load/stores.h"

#include "model/people/roster.h"

namespace interlock::rules {
namespace {

Result<void> read_store_use(const Node& table, StoreUse& use) {
  const Node* name = table.is_table() ? table.find("in") : nullptr;
  if (name == nullptr)
    return table.error(
        fmt::format(R"("{0}" names a store, as in {0} = {{ in = "notes", key = "title" }})", table.key()));
  TRY(table.allow_keys({"in", "key", "own"}));
  if (const Node* own = table.find("own"); own != nullptr && table.key() == "recalls")
    return own->error(R"("own" belongs in "stores"; a recall brings both the agent's own labels and the shared ones)");
  TRY_SET(const std::string written, name->string());
  use.name = lower(trim(written));
  if (!is_plain_name(use.name)) return name->error("a store's name is 1 to 64 letters, digits and \"._@-\"");
  TRY(table.each_string("key", [&](std::string_view text) -> Result<void> {
    if (trim(text).empty()) return invalid("\"key\" must name an argument; leave it out if there is none");
    use.keys.emplace_back(trim(text));
    return {};
  }));
  return table.read("own", use.is_own);
}

}  // namespace

Result<void> read_store_uses(const Node& table, Rule& rule) {
  if (const Node* stores = table.find("stores")) TRY(read_store_use(*stores, rule.stores.emplace()));
  if (const Node* recalls = table.find("recalls")) TRY(read_store_use(*recalls, rule.recalls.emplace()));
  return {};
}

}  // namespace interlock::rules
