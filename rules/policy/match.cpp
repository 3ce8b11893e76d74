#include "rules/policy/match.h"

#include <charconv>
#include <cmath>

#include "base/text/path.h"
#include "rules/arguments/arguments.h"
#include "rules/arguments/keys.h"

namespace interlock::rules {
namespace {

using Action = FileUse::Action;
using std::ranges::all_of;
using std::ranges::any_of;

bool is_read(const FileUse& use) { return use.is_read(); }
bool is_write(const FileUse& use) { return !is_read(use); }
bool is_delete(const FileUse& use) { return use.action == Action::remove; }

struct PathCondition {
  PathSet Rule::* set;
  bool (*concerns)(const FileUse&);
};
constexpr PathCondition kPathConditions[] = {
    {&Rule::reads, is_read}, {&Rule::writes, is_write}, {&Rule::deletes, is_delete}};

bool is_named(const Strings& patterns, std::string_view name) {
  return patterns.empty() || matches_any(patterns, name);
}

// An MCP server goes by whatever its user typed: "github", "GitHub".
bool is_tool(const Rule& rule, const std::string& tool) {
  if (rule.tools.empty() || !tool.starts_with("mcp__")) return is_named(rule.tools, tool);
  const std::string folded = lower(tool);
  if (!is_named(rule.servers, std::string_view(folded).substr(5, folded.find("__", 5) - 5))) return false;
  return any_of(rule.tools, [&](const std::string& pattern) { return matches_wildcard(lower(pattern), folded); });
}

bool is_caller(const Rule& rule, const ToolCall& call) {
  const bool is_its_tool = is_tool(rule, call.tool) || (is_push(call) && is_tool(rule, std::string(kShellTool)));
  return is_its_tool && is_named(rule.agents, call.agent) && rule.confined.value_or(call.confined) == call.confined;
}

// Nothing if the text is no plain number: "1,000" and "$5" might be read either way by the tool.
std::optional<bool> passes(const Bound& bound, std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return bound.over ? value > bound.limit : value < bound.limit;
}

template <typename Test>
bool all_values(const ToolCall& call, std::string_view name, Test test) {
  const Strings values = argument_values(call.args, name);
  return !values.empty() && all_of(values, test);
}

// Whether the argument is surely the principal, or surely is not. Another spelling of the principal is neither.
bool surely_holds(const PrincipalTest& test, const ToolCall& call) {
  const auto values = whole_values(call.args, test.name);
  if (!values || call.principal.empty()) return false;
  const std::optional<std::string> principal = plain_key(call.principal);
  return all_of(*values, [&](const Json* value) {
    if (test.is) return scalar_text(*value) == call.principal;
    const std::optional<std::string> key = plain_key(scalar_text(*value));
    // "Ann <ann@club.example>" and a list in one string may name the principal too.
    const auto is_principal = [&](std::string_view word) { return plain_key(word) == principal; };
    std::string words = scalar_text(*value);
    std::ranges::replace_if(words, [](char c) { return is_space(c) || contains("<>,;:\"", c); }, ' ');
    return principal && key && key != principal && std::ranges::none_of(split(words, ' '), is_principal);
  });
}

// Destroying is also changing.
bool sql_holds(const Rule& rule, const ToolCall& call) {
  if (!rule.sql) return true;
  const SqlEffect effect = sql_effect_of_arguments(call.args);
  return effect == rule.sql || (effect == SqlEffect::destroy && rule.sql == SqlEffect::change);
}

bool has_act_of(const Rule& rule, const Part& part) {
  const auto is_done = [&](Act act) { return includes(part.acts, act); };
  return (rule.does.empty() || any_of(rule.does, is_done)) && !any_of(rule.does_not, is_done);
}

bool is_in(const DestinationSet& set, const Destination& destination, bool surely) {
  const auto may_be = [&](const DestinationPattern& pattern) { return pattern.may_match(destination); };
  if (!surely) return any_of(set.included, may_be) && !matches_any(set.excluded, destination);
  return destination.kind != Destination::Kind::unknown && matches_any(set.included, destination) &&
         !any_of(set.excluded, may_be);
}

// True only if every file of the part is an operand of mkdir, and so none is a redirect.
bool only_makes_folders(const Part& part) {
  const auto is_operand = [](const FileUse& use, const Part::Word& word) {
    return use.known && file_name(use.path) == file_name(normal_path("/" + word.text));
  };
  return part.program == "mkdir" && !part.altered && std::ranges::equal(part.files, part.words, is_operand);
}

// A new folder is empty, so it is judged as the place of a file that no pattern names.
FileUse something_in(const FileUse& folder) { return {.action = folder.action, .path = folder.path + "/ "}; }

template <typename T, typename Test>
const T* first_of(const std::vector<T>& list, Test test) {
  const auto found = std::ranges::find_if(list, test);
  return found != list.end() ? &*found : nullptr;
}

}  // namespace

bool may_apply(const Rule& rule, const ToolCall& call) {
  const auto pattern_holds = [&](const ArgumentPattern& pattern) {
    return any_of(argument_values(call.args, pattern.name),
                  [&](const std::string& value) { return pattern.anywhere.matches(value); });
  };
  const auto bound_holds = [&](const Bound& bound) {
    return any_of(argument_values(call.args, bound.name),
                  [&](const std::string& value) { return passes(bound, value).value_or(true); });
  };
  const auto principal_may_hold = [&](const PrincipalTest& test) { return !surely_holds({test.name, !test.is}, call); };
  return is_caller(rule, call) && rule.request.may_match(call) && all_of(rule.args, pattern_holds) &&
         all_of(rule.bounds, bound_holds) && all_of(rule.principal, principal_may_hold) && sql_holds(rule, call);
}

bool is_sure_of_principal(const Rule& rule, const ToolCall& call) {
  return all_of(rule.principal, [&](const PrincipalTest& test) { return surely_holds(test, call); });
}

bool allows_call(const Rule& rule, const ToolCall& call) {
  const auto pattern_holds = [&](const ArgumentPattern& pattern) {
    return all_values(call, pattern.name, [&](const std::string& value) { return pattern.whole->matches(value); });
  };
  const auto bound_holds = [&](const Bound& bound) {
    return all_values(call, bound.name, [&](const std::string& value) { return passes(bound, value).value_or(false); });
  };
  return rule.verdict == Verdict::allow && is_caller(rule, call) && rule.request.matches(call) &&
         all_of(rule.args, pattern_holds) && all_of(rule.bounds, bound_holds) && is_sure_of_principal(rule, call) &&
         sql_holds(rule, call);
}

std::optional<Hit> find_hit(const Rule& rule, const Part& part, const std::vector<Destination>& destinations,
                            const Facts& facts) {
  if (!has_act_of(rule, part)) return {};
  Hit hit;
  if (!rule.commands.empty()) {
    auto best = CommandPattern::Match::no;
    for (const CommandPattern& pattern : rule.commands) best = std::max(best, pattern.may_be(part));
    if (best == CommandPattern::Match::no) return {};
    hit.certain = best == CommandPattern::Match::yes;
  }
  if (rule.destinations.given) {
    hit.destination = first_of(
        destinations, [&](const Destination& to) { return !to.is_unread() && is_in(rule.destinations, to, false); });
    if (hit.destination == nullptr) {
      hit.destination = first_of(destinations, &Destination::is_unread);
      hit.certain = false;
    }
    if (hit.destination == nullptr) return {};
  }
  for (const PathCondition& condition : kPathConditions) {
    const PathSet& set = rule.*condition.set;
    if (set.empty()) continue;
    hit.file = first_of(part.files, [&](const FileUse& use) {
      if (!condition.concerns(use) || !set.may_touch(use, facts, rule.sweeps)) return false;
      return rule.sweeps || !only_makes_folders(part) || set.may_touch(something_in(use), facts, false);
    });
    if (hit.file == nullptr) return {};
    hit.certain = hit.certain && !hit.file->unlisted;
  }
  return hit;
}

bool covers_destinations(const Rule& rule, const std::vector<Destination>& destinations) {
  const auto is_covered = [&](const Destination& to) { return is_in(rule.destinations, to, true); };
  return !rule.destinations.given || (!destinations.empty() && all_of(destinations, is_covered));
}

bool allows_part(const Rule& rule, const Part& part, const std::vector<Destination>& destinations, const Facts& facts) {
  if (!part.opaque.empty()) return false;
  const auto is_command = [&](const CommandPattern& pattern) { return pattern.is(part); };
  if (!rule.commands.empty() && !any_of(rule.commands, is_command)) return false;
  if (!has_act_of(rule, part) || !covers_destinations(rule, destinations)) return false;

  bool names_paths = false;
  bool has_paths = false;
  for (const PathCondition& condition : kPathConditions) {
    const PathSet& set = rule.*condition.set;
    if (set.empty()) continue;
    names_paths = true;
    for (const FileUse& use : part.files) {
      if (!condition.concerns(use)) continue;
      if (!set.covers(use, facts)) return false;
      has_paths = true;
    }
  }
  if (names_paths && !has_paths) return false;
  if (!rule.commands.empty() || (!names_paths && !rule.destinations.given)) return true;

  // The rule speaks only of files or destinations, so the part must do nothing else: allowing reads of the workspace
  // does not allow uploading it, or running a program that happens to be given one of its files.
  const auto is_spoken_of = [&](Act act) {
    return includes(rule.does, act) || act == Act::connect || act == Act::contribute || act == Act::fetch ||
           act == Act::upload;
  };
  const auto is_unnamed_write = [&](const FileUse& use) {
    return is_write(use) && rule.writes.empty() && (rule.deletes.empty() || !is_delete(use));
  };
  return part.familiar && !part.altered && all_of(part.acts, is_spoken_of) && !any_of(part.files, is_unnamed_write) &&
         (rule.destinations.given || destinations.empty());
}

}  // namespace interlock::rules
