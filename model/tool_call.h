#pragma once

#include "base/json/json.h"

namespace interlock {

// The built-in tools. Any other name is described by rules.
constexpr std::string_view kShellTool = "shell";
constexpr std::string_view kReadTool = "read_file";
constexpr std::string_view kWriteTool = "write_file";
constexpr std::string_view kFetchTool = "fetch";

// What a connection out of a sandbox is judged as.
constexpr std::string_view kConnectionTool = "connection";

inline bool is_built_in(std::string_view tool) {
  return tool == kShellTool || tool == kReadTool || tool == kWriteTool || tool == kFetchTool;
}

struct ToolCall {
  std::string agent;
  std::string tool;
  Json args;
  bool confined = false;  // Interlock runs it in the sandbox, rather than only checking it
  std::string principal;  // the person that the caller says it is made for, if it says

  // An agent that checks a tool of its own by this name does not make it one.
  bool is_connection() const { return confined && tool == kConnectionTool; }
  // A confined agent's request to the server of its model.
  bool is_for_model() const { return is_connection() && args.find("model") != nullptr; }
};

}  // namespace interlock
