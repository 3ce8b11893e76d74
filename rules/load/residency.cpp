#include "rules/load/residency.h"

#include "model/region.h"

namespace interlock::rules {

Result<std::string> read_region(const Node& table) {
  const Node* node = table.find("region");
  if (node == nullptr) return std::string();
  TRY_SET(const std::string text, node->string());
  Result<std::string> region = parse_region(text);
  if (!region) return node->error(region.error().message);
  return region;
}

Result<std::string> read_residency(const Node& document) {
  TRY_SET(std::string own, read_region(document));
  for (const auto& [key, place] : {std::pair("notify", "this endpoint"), std::pair("witness", "this witness")}) {
    for (const Node* table : document.items(key)) {
      TRY_SET(const std::string declared, read_region(*table));
      if (const Result<void> same = check_same_region(own, declared, place); !same)
        return (declared.empty() ? table : table->find("region"))->error(same.error().message);
    }
  }
  return own;
}

}  // namespace interlock::rules
