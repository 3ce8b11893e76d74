#pragma once

#include <map>
#include <string>

namespace interlock::sandbox {

using Variables = std::map<std::string, std::string>;

// What commands find in place when they start.
struct Environment {
  Variables variables;
  std::map<std::string, std::string> files;  // by path. One that the image has is kept

  // Keeps what is here already.
  void merge(Environment more) {
    variables.merge(more.variables);
    files.merge(more.files);
  }
  bool operator==(const Environment&) const = default;
};

}  // namespace interlock::sandbox
