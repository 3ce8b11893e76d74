// Reads a GraphQL request, as far as is needed to tell what each key of its answer means. Pure.
#pragma once

#include <optional>

#include "base/json/json.h"

namespace interlock::sandbox::git {

// An operation with its fragments and variables put in. Conditions on types and directives are taken to hold.
struct GraphQl {
  struct Field {
    std::string key;   // in the answer
    std::string name;  // empty if different fields have that key
    Json arguments;
    std::vector<Field> fields;
  };

  bool is_mutation = false;
  std::vector<Field> fields;

  // Nothing unless it has exactly one operation. Nor for a comment or a block string, whose ends servers have
  // differed on.
  static std::optional<GraphQl> read(const Json& request);
};

}  // namespace interlock::sandbox::git
