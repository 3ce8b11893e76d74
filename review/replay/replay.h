// Judges the recorded calls under another policy. Labels are worked out afresh, since another policy may give other
// labels. Calls go ahead if they really did.
#pragma once

#include "model/records/record.h"
#include "rules/scenarios/simulation.h"

namespace interlock::review {

class Replay {
 public:
  using PolicyPtr = std::shared_ptr<const rules::Policy>;

  struct Difference {
    int64_t record = 0;
    std::string session;
    std::string tool;
    Verdict was{};  // by the rules, before watch mode or a person had their say
    Verdict now{};
    std::string call;
    std::string reason;
    void fields(auto& f) {
      f.always("record", record, "session", session, "tool", tool, "was", was, "now", now, "call", call, "reason",
               reason);
    }
  };

  // A call as it is judged now.
  struct Judged {
    const ToolCall& call;
    const rules::Facts& facts;
    const rules::Decision& decision;
    const rules::Scanner& scanner;
  };
  using Observer = std::function<void(const Judged&)>;

  explicit Replay(PolicyPtr policy) : host_(policy), simulation_(std::move(policy)) {}

  // Each record in its order. The payload is null if it is erased or damaged.
  std::optional<Difference> take(const record::Record& record, const Json& payload, const Observer& observe = {});

  size_t calls() const { return calls_; }
  size_t unread() const { return unread_; }

 private:
  std::optional<Difference> judge(const record::Record& record, const record::Decision& then, const Json& payload,
                                  const Observer& observe);
  rules::Facts facts_for(const rules::Policy& policy, const std::string& session, const ToolCall& call,
                         rules::Facts facts);
  void take_output(const record::Record& record, const Json& output, bool can_vouch);

  PolicyPtr host_;
  PolicyPtr recorded_;                    // the one that was in force, if it can be loaded
  std::map<uid_t, PolicyPtr> tightened_;  // with each named agent's own, by its user
  rules::Simulation simulation_;
  std::map<int64_t, std::pair<Json, rules::Decision>> open_;  // the calls whose output has not come yet
  std::map<int64_t, rules::Labels> handed_;                   // what each statement would have said
  size_t calls_ = 0;
  size_t unread_ = 0;  // calls that are erased or damaged
};

}  // namespace interlock::review
