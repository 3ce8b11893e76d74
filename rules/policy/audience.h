// How a rule names those who can see something.
#pragma once

#include "model/tool_call.h"
#include "rules/text.h"

namespace interlock::rules {

// The name that the user gave a tool's MCP server, as a place. Empty for any other tool.
std::string server_of(const ToolCall& call);

// A place that depends on the call: "<server>", "<server>/{channel_id}" or "github.com/{owner}/{repo}".
class PlacePattern {
 public:
  static bool is_one(std::string_view text) { return text.starts_with("<server>") || contains(text, '{'); }
  static Result<PlacePattern> parse(std::string_view text);
  // Empty if an argument is missing, is given twice, or is more than a plain name.
  std::string in(const ToolCall& call) const;
  bool has_argument(const std::string& name) const { return includes(segments_, "{" + name + "}"); }

 private:
  Strings segments_;
};

// A rule's `readers`.
struct ReaderList {
  Strings arguments;  // the paths after "args."
  Strings outputs;    // and after "output."
  Strings patterns;   // fixed destinations
  std::vector<PlacePattern> places;
  bool repository = false;

  Result<void> add(std::string_view text);
  bool has_addresses() const { return !arguments.empty() || !outputs.empty() || !patterns.empty(); }
  bool empty() const { return !has_addresses() && places.empty() && !repository; }
};

}  // namespace interlock::rules
