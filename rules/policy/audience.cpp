#include "rules/policy/audience.h"

#include "rules/arguments/arguments.h"
#include "rules/facts/destination.h"
#include "rules/facts/repository.h"

namespace interlock::rules {

std::string server_of(const ToolCall& call) {
  constexpr std::string_view kPrefix = "mcp__";
  if (!call.tool.starts_with(kPrefix)) return "";
  // A server chooses its tools' names, and must not pass for another by putting "__" in one.
  const size_t end = call.tool.find("__", kPrefix.size());
  return end == call.tool.npos ? "" : "mcp:" + lower(call.tool.substr(kPrefix.size(), end - kPrefix.size()));
}

Result<PlacePattern> PlacePattern::parse(std::string_view text) {
  PlacePattern pattern;
  for (const std::string_view segment : split(text, '/')) {
    const bool is_argument = segment.size() > 2 && segment.starts_with('{') && segment.ends_with('}');
    const bool is_server = segment == "<server>" && pattern.segments_.empty();
    const bool is_fixed = !segment.empty() && segment.find_first_of("{}<> ") == segment.npos;
    if (!is_server && !is_fixed && (!is_argument || pattern.segments_.empty())) {
      return invalid(
          R"(write a place as "<server>", "<server>/{{channel}}" or "github.com/{{owner}}/{{repo}}", not "{}")", text);
    }
    pattern.segments_.emplace_back(segment);
  }
  return pattern;
}

std::string PlacePattern::in(const ToolCall& call) const {
  Strings parts;
  for (const std::string& segment : segments_) {
    if (!segment.starts_with('{')) {
      parts.push_back(segment == "<server>" ? server_of(call) : segment);
      continue;
    }
    const std::string name = segment.substr(1, segment.size() - 2);
    // Some servers read a key in any case.
    const auto is_it = [&](const Json::Member& argument) { return lower(argument.key) == lower(name); };
    const Strings values = argument_values(call.args, name);
    if (values.size() != 1 || values[0].size() > 200 || values[0].find_first_of("/\\%?") != std::string::npos ||
        std::ranges::count_if(call.args.members(), is_it) > 1)
      return "";
    parts.push_back(values[0]);
  }
  if (includes(parts, "")) return "";
  const std::string place = join(parts, "/");
  return segments_[0] == "<server>" || parts.size() == 1 ? place
                                                         : repository_at(parts[0], place.substr(parts[0].size()));
}

Result<void> ReaderList::add(std::string_view text) {
  text = trim(text);
  if (text == "<repository>") {
    repository = true;
  } else if (PlacePattern::is_one(text)) {
    TRY_SET(places.emplace_back(), PlacePattern::parse(text));
  } else if (text == "args" || text == "output" || text == "args." || text == "output.") {
    return invalid(R"(name the field that holds the readers, as in "output.email" or "args.customer")");
  } else if (text.starts_with("args.") || text.starts_with("output.")) {
    (text.starts_with("args.") ? arguments : outputs).emplace_back(text.substr(text.find('.') + 1));
  } else {
    TRY(DestinationPattern::parse(text));
    patterns.emplace_back(text);
  }
  return {};
}

}  // namespace interlock::rules
