#pragma once

#include "base/time/time.h"
#include "rules/facts/decision.h"
#include "rules/gather/content.h"
#include "rules/gather/targets.h"
#include "rules/policy/policy.h"
#include "rules/scenarios/stores.h"
#include "rules/scenarios/tallies.h"

namespace interlock::rules {

// Sessions that live in memory alone, for scenarios and for replaying a log under another policy. They follow the
// daemon's rules for what a session remembers, but nothing is recorded.
class Simulation {
 public:
  explicit Simulation(std::shared_ptr<const Policy> policy) : policy_(std::move(policy)) {}

  // For the calls from now on. Sessions and counts stay.
  void use(std::shared_ptr<const Policy> policy) { policy_ = std::move(policy); }

  Scanner scanner(const std::string& session);

  // Changes nothing. Call `apply` if the call runs.
  Decision judge(const std::string& session, const ToolCall& call, const Facts& facts, Millis now);
  void apply(const std::string& session, const ToolCall& call, const Decision& decision, int64_t record, Millis now);
  // `args` and `decision` are those of the call that gave this output, and `applied` its record if that is another.
  void report(const std::string& session, const Json& args, const Decision& decision, const Json& output,
              int64_t record, std::optional<int64_t> applied = {});
  // What an approver would be offered for this call; nothing unless it is held. `show_answer` puts one into words.
  LastingAnswers offers(const std::string& session, const ToolCall& call, const Facts& facts, Millis now);
  // Gives one of those, for all of the agent's sessions in that workspace. The call itself is still to be applied.
  void take(const std::string& session, const ToolCall& call, const Facts& facts, LastingAnswer answer);
  // For a recorded call: the answers and the definition that it was judged with take the place of any others.
  void recall(const ToolCall& call, const Facts& facts, const SessionState& recorded);
  void prompt(const std::string& session, std::string text) {
    sessions_[session].vouching_texts.push_back({std::move(text)});
  }
  // It knows all that `origin` has read, and nothing vouches in it yet.
  void fork(const std::string& session, const std::string& origin) {
    (sessions_[session] = sessions_[origin]).vouching_texts.clear();
  }
  Labels& labels(const std::string& session) { return sessions_[session].labels; }
  Stores& stores() { return stores_; }

 private:
  struct Session {
    Labels labels;
    std::vector<VouchingText> vouching_texts;
    Strings fingerprints;
    std::pair<std::string, std::string> place;         // the agent and the workspace of its latest call
    std::vector<EnvText> env_texts;                    // as outputs have shown them, since no disk is read
    std::optional<std::pair<Json, EnvFile>> env_read;  // the arguments of its latest call, if that only reads one
  };

  // Adds to `facts` what the daemon would.
  SessionState state_for(const std::string& session, const ToolCall& call, const Applicable& applicable, Facts& facts,
                         Millis now);

  std::shared_ptr<const Policy> policy_;
  SecretKey key_ = SecretKey::random();
  std::map<std::string, Session> sessions_;
  std::map<std::pair<std::string, std::string>, LastingAnswers> answers_;  // by agent and workspace
  ToolDefinition definition_;
  Tallies tallies_;
  Stores stores_;
};

}  // namespace interlock::rules
