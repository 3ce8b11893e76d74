#include "rules/evaluate/answers.h"

#include "rules/arguments/arguments.h"
#include "rules/evaluate/assess.h"
#include "rules/evaluate/evaluate.h"
#include "rules/evaluate/project_commands.h"
#include "rules/gather/content.h"
#include "rules/gather/env_files.h"

namespace interlock::rules {
namespace {

using AnswerKind = LastingAnswer::Kind;

// What the default pack gives a stranger's text, a send and a lasting change.
constexpr int kStrangers = 80;
constexpr int kSends = 90;
constexpr int kHarms = 80;

// These lift a hold, where the other kinds say what a file or a tool is.
bool is_permission(const LastingAnswer& answer) {
  return answer.kind == AnswerKind::source || answer.kind == AnswerKind::project;
}

bool speaks_for(const LastingAnswer& answer, const Source& source) {
  return std::ranges::any_of(answer.sources, [&](const Source& shown) {
    return shown.data.rule == source.data.rule && shown.readers == source.readers &&
           source.data.level <= shown.data.level;
  });
}

bool runs_one_of(const LastingAnswer& answer, const Part& part, const Places& places) {
  return std::ranges::any_of(answer.commands,
                             [&](const Invocation& shown) { return is_same_command(shown, part, places); });
}

Labels with_recipients(const Policy& policy, Labels labels, const LastingAnswers& answers) {
  labels.sources = labels.all_sources();
  for (Source& source : labels.sources) {
    if (!can_be_shared(policy, source)) continue;
    Readers more;
    for (const LastingAnswer& answer : answers) {
      if (speaks_for(answer, source)) more.add(answer.recipients);
    }
    source.readers.add(more);
  }
  return labels;
}

Decision citing(Decision decision, const LastingAnswers& answers) {
  for (const LastingAnswer& answer : answers) add_once(decision.answers, answer.grant);
  return decision;
}

}  // namespace

LastingAnswers bearing_on(const ToolCall& call, const Applicable& applicable, const Facts& facts,
                          const SessionState& session, LastingAnswers answers) {
  if (answers.empty()) return answers;
  const std::vector<Source> sources = session.labels.all_sources();
  const std::vector<EnvFile> files = env_files_in(facts);
  const auto sends = [](const Part& part) { return !part.destinations.empty(); };
  std::erase_if(answers, [&](const LastingAnswer& answer) {
    switch (answer.kind) {
      case AnswerKind::source:
        return (is_native(call) && std::ranges::none_of(facts.parts, sends)) ||
               std::ranges::none_of(sources, [&](const Source& one) { return speaks_for(answer, one); });
      case AnswerKind::project:
        return std::ranges::none_of(facts.parts,
                                    [&](const Part& part) { return runs_one_of(answer, part, facts.places); });
      case AnswerKind::development:
        return !includes(files, answer.file) && std::ranges::count(sources, answer.file, &Source::file) == 0;
      case AnswerKind::tool:
        return answer.tool != call.tool || answer.definition != session.definition.digest || session.redefined ||
               !is_undescribed(call, applicable.rules);
      case AnswerKind::unknown: break;
    }
    return true;
  });
  return answers;
}

void add_answered_destinations(const ToolCall& call, const LastingAnswers& answers, Facts& facts) {
  constexpr size_t kMaxRecipients = 100;
  const LastingAnswer* answer = description_among(answers);
  if (answer == nullptr || answer->does != LastingAnswer::Does::sends || facts.parts.empty()) return;
  std::vector<Destination> named;
  for (const std::string& value : argument_values(call.args, answer->argument)) append(named, destinations_in(value));
  if (named.size() > kMaxRecipients) named = {Destination::of_excess()};
  if (named.empty()) named = {{Destination::Kind::unknown, fmt::format("the service that {} uses", call.tool)}};
  add_each_once(facts.parts.front().destinations, named);
}

Decision evaluate_with_answers(const Policy& policy, const ToolCall& call, const Applicable& applicable,
                               const Facts& facts, const SessionState& session) {
  SessionState told = session;
  std::erase_if(told.answers, is_permission);
  told.labels = relieved(told.labels, told.answers);
  Facts known = facts;
  std::erase_if(known.secrets, [&](const SecretUse& secret) { return is_development(told.answers, secret.file); });
  Decision held = citing(evaluate_rules(policy, call, applicable, known, told), told.answers);

  // Only a call that a grant could cover has holds: not one that is denied, or that needs a quorum.
  const size_t described = told.answers.size();
  for (const LastingAnswer& answer : session.answers) {
    const bool is_outgrown =
        answer.kind == AnswerKind::project && held.data.level > answer.data && held.data.level >= policy.ask_at;
    if (!held.holds.empty() && is_permission(answer) && !is_outgrown) told.answers.push_back(answer);
  }
  if (told.answers.size() == described) return held;
  told.labels = with_recipients(policy, told.labels, told.answers);
  Decision lifted = citing(evaluate_rules(policy, call, applicable, known, told), told.answers);
  return lifted.holds == held.holds ? held : lifted;
}

bool is_development(const LastingAnswers& answers, const EnvFile& file) {
  return !file.empty() && std::ranges::count(answers, file, &LastingAnswer::file) > 0;
}

Labels relieved(const Labels& labels, const LastingAnswers& answers) {
  const auto is_answered = [&](const Source& source) { return is_development(answers, source.file); };
  if (std::ranges::none_of(labels.sources, is_answered)) return labels;
  Labels rest{.untrusted = labels.untrusted};
  for (const Source& source : labels.all_sources()) {
    if (!is_answered(source)) rest.add(Labels::of(source));
  }
  return rest;
}

bool may_run(const LastingAnswers& answers, const Part& part, const Places& places) {
  return std::ranges::any_of(answers, [&](const LastingAnswer& answer) { return runs_one_of(answer, part, places); });
}

bool can_be_shared(const Policy& policy, const Source& source) {
  if (source.data.level >= kCredentialLevel || !source.awaited.empty() || !source.file.empty()) return false;
  if (source.data.rule.empty()) return !source.readers.empty();
  const auto rule = std::ranges::find(policy.rules, source.data.rule, &Rule::id);
  if (rule == policy.rules.end() || !rule->takes_answers()) return false;
  return !source.readers.empty() || (rule->describes_whole_call() && rule->readers.empty());
}

Risk scores_of_tool(const ToolDefinition& definition, const LastingAnswer* answer, ToolAim aim) {
  using enum LastingAnswer::Does;
  // Whatever else it does, a tool that is given an address may take something there.
  const int to_addresses = aim.has_unvouched ? kUnknown : 0;
  const bool is_vouched = aim.has_any && !aim.has_unvouched;
  Risk scores{kUnknown, kUnknown, kUnknown, kUnknown};
  switch (answer != nullptr ? answer->does : unknown) {
    case reads_private: scores = {kUnknown, 0, to_addresses, 0}; break;
    case reads_public: scores = {0, kStrangers, to_addresses, 0}; break;
    case reads_both: scores = {kUnknown, kStrangers, to_addresses, 0}; break;
    case sends: scores = {0, 0, is_vouched ? kVouched : kSends, is_vouched ? kVouched : kUnknown}; break;
    case changes: scores = {0, 0, kUnknown, kHarms}; break;
    case unknown: scores.egress = definition.open_world ? kSends : kUnknown; break;
  }
  if (definition.open_world) scores.untrusted = kStrangers;
  if (definition.destroys) scores.impact = kHarms;
  return scores;
}

const LastingAnswer* description_among(const LastingAnswers& answers) {
  const auto found = std::ranges::find(answers, AnswerKind::tool, &LastingAnswer::kind);
  return found != answers.end() ? &*found : nullptr;
}

}  // namespace interlock::rules
