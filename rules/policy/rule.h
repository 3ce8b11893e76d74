// One [[rule]] of a policy. docs/policy.md says what each key means.
#pragma once

#include "base/text/amount.h"
#include "base/time/time.h"
#include "model/quorum.h"
#include "model/tool_call.h"
#include "model/verdict.h"
#include "rules/arguments/sql.h"
#include "rules/facts/destination.h"
#include "rules/policy/audience.h"
#include "rules/policy/command_pattern.h"
#include "rules/policy/path_set.h"
#include "rules/policy/regex.h"
#include "rules/policy/request_pattern.h"

namespace interlock::rules {

struct DestinationSet {
  std::vector<DestinationPattern> included;
  std::vector<DestinationPattern> excluded;
  bool given = false;  // "<trusted>" can name an empty list, which must match nothing
};

struct ArgumentPattern {
  std::string name;
  Regex anywhere;
  std::optional<Regex> whole;  // only in a rule that allows
};

struct Bound {
  std::string name;
  double limit = 0;
  bool over = true;  // else under
};

// What calls are counted over: one session, or a stretch of time that ends now. That spans the agent's sessions, so
// that starting new ones gains nothing.
enum class Window { session, minute, hour, day };

// 0 for a session.
constexpr Millis length_of(Window window) {
  return std::array{Millis{0}, kMinute, kHour, kDay}[static_cast<size_t>(window)];
}
constexpr std::string_view per_window(Window window) {
  return std::array{"a session", "a minute", "an hour", "a day"}[static_cast<size_t>(window)];
}

struct Quota {
  int calls = 0;
  Window per = Window::session;
};

struct Total {
  std::string of;
  std::string by;  // may be empty
  Window per = Window::session;
  Amount over;
};

// Compares an argument with the person that the call is made for.
struct PrincipalTest {
  std::string name;
  bool is = true;  // else is not
};

// A call that writes to a store or reads from one, such as a memory tool's.
struct StoreUse {
  std::string name;
  Strings keys;         // the arguments that hold them; none for the whole store
  bool is_own = false;  // what it writes comes back only to the same agent
};

struct Example {
  ToolCall call;
  bool matches = true;
  std::string place;
};

struct Rule {
  std::string id;
  std::string why;
  bool enabled = true;
  std::string digest;  // of its keys, less those that only explain it

  // Conditions, of which all must hold. An empty one does.
  Strings agents;
  Strings tools;
  Strings servers;  // of a pack that is on by itself, which applies only under these names
  std::optional<bool> confined;
  std::vector<ArgumentPattern> args;
  std::vector<Bound> bounds;
  std::optional<SqlEffect> sql;
  std::vector<CommandPattern> commands;
  std::vector<Act> does;
  std::vector<Act> does_not;
  PathSet reads;
  PathSet writes;
  PathSet deletes;
  bool sweeps = true;
  DestinationSet destinations;
  RequestPattern request;
  std::optional<Quota> after;
  std::optional<Total> total;
  std::vector<PrincipalTest> principal;

  // Effects.
  Risk scores;
  std::optional<Verdict> verdict;
  Quorum quorum;
  bool grants = true;
  bool always = false;  // its verdict holds in watch mode too
  bool vouches = false;
  Strings vouching_fields;  // none for the whole output
  ReaderList readers;
  std::optional<PlacePattern> audience;  // who sees what it sends, in the place of `sends_to`
  bool contributes = false;              // what it does there can be taken back
  std::string branch;                    // if this argument names a topic branch
  Strings sends_to;
  Strings acts_on;
  bool optional_destinations = false;
  // Arguments that hold what a built-in tool's would, so that rules on files and destinations see this tool too.
  Strings reads_from;
  Strings writes_to;
  Strings fetches;
  std::optional<StoreUse> stores;
  std::optional<StoreUse> recalls;

  std::vector<Example> examples;

  // Whether one approver's lasting answer may change what it does.
  bool takes_answers() const { return grants && quorum.is_plain(); }
  bool is_lowered_by_vouching() const { return !sends_to.empty() || !acts_on.empty() || destinations.given; }
  // Whether it can apply to a call and still match none of its parts.
  bool looks_at_parts() const {
    return !commands.empty() || !does.empty() || !reads.empty() || !writes.empty() || !deletes.empty() ||
           destinations.given || !request.empty();
  }
  // A tool that only other kinds of rule match is still unknown.
  bool describes_tool() const { return (!tools.empty() || !args.empty() || !bounds.empty()) && !is_circumstantial(); }
  // Whether it applies to the same call at one time or for one person, and not for another.
  bool is_circumstantial() const { return after || total || !principal.empty(); }
  bool describes_whole_call() const { return describes_tool() && !looks_at_parts(); }
};

}  // namespace interlock::rules
