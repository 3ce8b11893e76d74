// The one name that rules see for an MCP tool, whether a hook or the proxy brings its call.
#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::mcp {

// Starts the name of what the proxy judges and is no tool call.
constexpr std::string_view kMethodMark = "rpc:";

// mcp__SERVER__TOOL, with escapes where TOOL could pass for another server's, or for a method.
inline std::string name_of_tool(std::string_view server, std::string_view tool) {
  std::string name = fmt::format("mcp__{}__", server);
  const auto ends_with_mark = [&] { return lower(name.substr(name.size() - kMethodMark.size())) == kMethodMark; };
  for (const char c : tool) {
    // The tool "github__get_file" would otherwise match the rules for mcp__*github*__get_*.
    const bool separates = c == '_' && name.back() == '_';
    name += c;
    if (!separates && c != '%' && (c != ':' || !ends_with_mark())) continue;
    name.pop_back();
    name += fmt::format("%{:02X}", static_cast<int>(c));
  }
  return name;
}

}  // namespace interlock::mcp
