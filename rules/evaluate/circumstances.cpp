#include "rules/evaluate/circumstances.h"

#include "rules/policy/match.h"
#include "rules/policy/totals.h"

namespace interlock::rules {
namespace {

std::string excess_under(const Rule& rule, const ToolCall& call, const SessionState& session) {
  if (!rule.total) return "";
  const auto sum = session.totals.find(rule.id);
  const Amount earlier =
      sum == session.totals.end() ? Amount() : Amount::restore(sum->second).value_or(rule.total->over);
  return excess_of(*rule.total, call.args, earlier);
}

}  // namespace

bool is_past_limits(const Rule& rule, const ToolCall& call, const SessionState& session) {
  if (rule.after) {
    const auto count = session.counts.find(rule.id);
    if (count == session.counts.end() || count->second < rule.after->calls) return false;
  }
  return !rule.total || !excess_under(rule, call, session).empty();
}

std::string circumstances_of(const Rule& rule, const ToolCall& call, const SessionState& session) {
  std::string words;
  if (rule.after) words += fmt::format(", past {} calls {}", rule.after->calls, per_window(rule.after->per));
  if (rule.total) words += ", " + excess_under(rule, call, session);
  if (!rule.principal.empty() && call.principal.empty()) return words + ", as the call names no principal";
  const bool is_sure = is_sure_of_principal(rule, call);
  for (const PrincipalTest& test : rule.principal) {
    const std::string_view verb = is_sure ? (test.is ? "is" : "is not") : (test.is ? "may be" : "may not be");
    words += fmt::format(", as \"{}\" {} the principal", test.name, verb);
  }
  return words;
}

}  // namespace interlock::rules
