#pragma once

#include "adapters/hooks/tools.h"
#include "rules/scenarios/simulation.h"
#include "setup/preview/hold.h"
#include "setup/preview/workplaces.h"

namespace interlock::preview {

using PolicyPtr = std::shared_ptr<const rules::Policy>;

// Plays a history to a policy, as the hooks would have played it to the daemon. Every call goes ahead, as it did.
class Rehearsal {
 public:
  struct Manner {
    bool confined = false;  // the whole agent runs in the sandbox
    bool grants = false;    // whoever approves a call also takes the lasting answer that is offered
  };

  Rehearsal(const PolicyPtr& policy, const Workplaces& workplaces, Manner manner);

  // Each step in its order. For a use of a tool, gives those of its parts that are held, the strictest first.
  std::vector<Held> take(const transcripts::Step& step);

  const rules::Labels& labels(const std::string& session) { return simulation_.labels(session); }
  // Knows the secrets that the session has seen.
  rules::Scanner scanner(const std::string& session) { return simulation_.scanner(session); }

 private:
  struct Session {
    Workplace place;
    std::optional<rules::Remotes> remotes;
    std::optional<std::string> branch;  // the disk's, if the transcript does not say
  };
  // A use of a tool whose result has not come yet.
  struct OpenUse {
    struct Part {
      ToolCall call;
      rules::Decision decision;
      int64_t record = 0;
    };
    std::vector<Part> parts;
    std::vector<Held> held;
  };

  Session& session_of(const transcripts::Step& step);
  void use_tool(const transcripts::Step& step, Session& session, OpenUse& use);
  Held judge(const transcripts::Step& step, const ToolCall& call, const rules::Places& places);
  void take_result(const transcripts::Step& step);

  PolicyPtr policy_;
  const Workplaces& workplaces_;
  Manner manner_;
  rules::Simulation simulation_;
  std::map<std::string, Session> sessions_;
  std::map<std::pair<std::string, std::string>, OpenUse> open_;  // by file and call id
};

}  // namespace interlock::preview
