// The phrases that reasons are made of.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/decision.h"
#include "rules/facts/facts.h"
#include "rules/policy/match.h"

namespace interlock::rules {

// A path as its owner would say it: relative to the workspace, or from ~.
std::string show_path(const std::string& path, const Places& places);
// "drop.example", or "a.example, b.example and 3 more".
std::string show_destinations(const std::vector<Destination>& destinations);

// The whole call: a shell line as it is, and anything else as its tool and arguments.
std::string show_call(const std::string& tool, const Json& args);

// Says things about one part of one call.
struct Wording {
  const ToolCall& call;
  const Part& part;
  const Places& places;

  // "`git push origin`", or the tool's name.
  std::string subject() const;
  // What raised a label: "reading .env", "fetching news.example".
  std::string source(const Hit& hit) const;
  // What the part would do: "delete ~/Documents", "run `npm publish`".
  std::string action(const Hit& hit) const;
};

// " after reading .env (record 33) and fetching news.example (record 37)", or nothing if neither label is raised.
std::string history(const Score& data, const Score& untrusted);

}  // namespace interlock::rules
