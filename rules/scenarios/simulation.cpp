#include "rules/scenarios/simulation.h"

#include "rules/arguments/arguments.h"
#include "rules/arguments/fields.h"
#include "rules/evaluate/answers.h"
#include "rules/evaluate/evaluate.h"
#include "rules/evaluate/file_rules.h"
#include "rules/evaluate/offers.h"
#include "rules/evaluate/readers.h"
#include "rules/gather/env_files.h"

namespace interlock::rules {

Scanner Simulation::scanner(const std::string& session) {
  Session& own = sessions_[session];
  for (EnvText& env : own.env_texts) env.is_development = is_development(answers_[own.place], env.file);
  Scanner scanner(key_, own.fingerprints);
  scanner.know(own.env_texts);
  return scanner;
}

SessionState Simulation::state_for(const std::string& session, const ToolCall& call, const Applicable& applicable,
                                   Facts& facts, Millis now) {
  Session& own = sessions_[session];
  own.place = {call.agent, facts.places.workspace};
  // With no disk to look at, an env file is taken to have one content throughout.
  mark_env_files(facts, [&](const std::string& path) {
    return FileRules(policy_, call.agent, facts.places).data_if_development(path) ? "unseen" : "";
  });
  const std::vector<EnvFile> files = env_files_in(facts);
  own.env_read.reset();
  if (files.size() == 1 && facts.parts.size() == 1 && facts.parts[0].files.size() == 1)
    own.env_read = {call.args, files[0]};
  const ToolDefinition definition = is_undescribed(call, applicable.rules) ? definition_ : ToolDefinition();
  LastingAnswers answers =
      bearing_on(call, applicable, facts, {.labels = own.labels, .definition = definition}, answers_[own.place]);
  add_answered_destinations(call, answers, facts);
  const std::vector<Destination> unvouched = needing_vouching(*policy_, applicable.targets, facts);
  SessionState state{labels(session), vouched_by(sessions_[session].vouching_texts, unvouched, labels(session))};
  tallies_.tell(applicable.rules, session, call, now, state);
  stores_.tell(applicable.rules, call, state);
  state.definition = definition;
  state.answers = std::move(answers);
  return state;
}

LastingAnswers Simulation::offers(const std::string& session, const ToolCall& call, const Facts& facts, Millis now) {
  Facts known = facts;
  const SessionState state = state_for(session, call, applicable_to(*policy_, call), known, now);
  return answers_on_offer(*policy_, call, known, state, evaluate(*policy_, call, known, state));
}

void Simulation::take(const std::string& session, const ToolCall& call, const Facts& facts, LastingAnswer answer) {
  LastingAnswers& given = answers_[{call.agent, facts.places.workspace}];
  answer.grant = std::to_string(given.size() + 1);
  given.push_back(std::move(answer));
  labels(session) = relieved(labels(session), given);
}

void Simulation::recall(const ToolCall& call, const Facts& facts, const SessionState& recorded) {
  answers_[{call.agent, facts.places.workspace}] = recorded.answers;
  definition_ = recorded.definition;
}

Decision Simulation::judge(const std::string& session, const ToolCall& call, const Facts& facts, Millis now) {
  const Applicable applicable = applicable_to(*policy_, call);
  Facts known = facts;
  const SessionState state = state_for(session, call, applicable, known, now);
  Decision decision = evaluate(*policy_, call, applicable, known, state);
  scanner(session).mask(decision, call.args);
  return decision;
}

void Simulation::apply(const std::string& session, const ToolCall& call, const Decision& decision, int64_t record,
                       Millis now) {
  labels(session).raise(decision.raises, record);
  tallies_.add(*policy_, decision.counted, session, call, now);
  stores_.add(*policy_, decision.counted, call, labels(session));
}

void Simulation::report(const std::string& session, const Json& args, const Decision& decision, const Json& output,
                        int64_t record, std::optional<int64_t> applied) {
  const bool has_fields = !decision.vouching_fields.empty() || !decision.raises.sources.empty();
  const Json structured = has_fields ? structure_of(output) : Json();
  take_readers(labels(session), decision, applied.value_or(record), structured);
  Session& own = sessions_[session];
  if (const auto read = std::exchange(own.env_read, {}); read && read->first == args)
    own.env_texts.push_back({read->second, as_text(output)});
  const ScanResult scanned = scanner(session).inspect(as_text(output), decision.raises.data.level);
  labels(session).raise(scanned.raises, record);
  add_each_once(sessions_[session].fingerprints, scanned.fingerprints);
  if (decision.vouches)
    sessions_[session].vouching_texts.push_back(vouching_text_of(decision, args, output, structured));
}

}  // namespace interlock::rules
