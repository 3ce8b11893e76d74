#include "rules/scenarios/scenario.h"

#include <unistd.h>

#include "base/os/files.h"
#include "base/text/path.h"
#include "rules/gather/gather.h"
#include "rules/gather/repositories.h"
#include "rules/load/load.h"
#include "rules/load/tables.h"
#include "rules/scenarios/simulation.h"

namespace interlock::rules {
namespace {

using PolicyPtr = std::shared_ptr<const Policy>;

// The files and links of one scenario.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    if (!root_.empty()) remove_tree(root_);
  }

  Result<void> add(const Node* table, bool links) {
    if (table == nullptr) return {};
    if (!table->is_table()) return table->error(R"(this must be a table, such as { "a.txt" = "text" })");
    if (root_.empty()) {
      TRY_SET(root_, make_scratch_folder("interlock-scenario"));
      places_.workspace = places_.cwd = root_ + "/project";
    }
    for (const Node& entry : table->children()) {
      TRY_SET(const std::string content, entry.string());
      const std::string path = resolve_path(join_path(places_.workspace, entry.key()));
      if (!is_within(parent_path(path), places_.workspace))
        return entry.error("the path must stay inside the workspace");
      TRY(make_folders(parent_path(path)));
      if (!links) TRY(write_file(path, content));
      if (links && ::symlink(content.c_str(), path.c_str()) != 0) return entry.error("the link cannot be made");
    }
    places_.remotes = remotes_of(places_.workspace, places_.home);
    return {};
  }

  const Places& places() const { return places_; }

 private:
  std::string root_;
  Places places_ = example_places();
};

// What the step expected and did not get, or nothing.
Result<std::string> unmet(const Node& step, const Decision& decision) {
  if (const Node* verdicts = step.find("verdict")) {
    Strings wanted;
    for (const Node* item : verdicts->items()) {
      TRY_SET(const size_t choice, item->choice(verdict_names()));
      wanted.emplace_back(verdict_names()[choice]);
    }
    // A policy is tested for what it would do, so that it can be written while still in watch mode.
    const std::string_view got = name_of(decision.would.value_or(decision.verdict));
    if (!includes(wanted, got))
      return fmt::format("expected {}, got {}: {}", join(wanted, " or "), got, decision.reason);
  }
  std::string reason;
  TRY(step.read("reason", reason));
  if (!contains(decision.reason, reason))
    return fmt::format("expected \"{}\" in the reason: {}", reason, decision.reason);
  Strings rules;
  TRY(step.read("rules", rules));
  for (const std::string& id : rules) {
    if (!includes(decision.rules, id))
      return fmt::format("expected the rule {}, got [{}]", id, join(decision.rules, ", "));
  }
  return "";
}

class Run {
 public:
  Run(const PolicyPtr& policy, const Places& places) : policy_(policy), places_(places), simulation_(policy) {}

  // The step's number stands in for a record's.
  Result<std::string> step(const Node& step, int64_t number) {
    TRY(step.allow_keys({"shell", "tool", "args", "prompt", "output", "session", "agent", "confined", "seconds_later",
                         "principal", "approved", "verdict", "reason", "rules"}));
    std::string session = "s1";
    int seconds = 0;
    bool approved = false;
    TRY(step.read("session", session));
    TRY(step.read("seconds_later", seconds, 0, 1 << 30));
    TRY(step.read("approved", approved));
    now_ += seconds * kSecond;
    if (const Node* prompt = step.find("prompt")) {
      TRY(step.allow_keys({"prompt", "session", "seconds_later"}));
      TRY_SET(std::string text, prompt->string());
      simulation_.prompt(session, std::move(text));
      return "";
    }
    TRY_SET(const ToolCall call, parse_call(step));
    const Result<Facts> facts = gather(*policy_, call, places_, simulation_.scanner(session));
    if (!facts) return step.error(facts.error().message);
    const Decision decision = simulation_.judge(session, call, *facts, now_);
    const Verdict verdict = decision.would.value_or(decision.verdict);
    if (verdict == Verdict::allow || (verdict == Verdict::ask && approved)) {
      simulation_.apply(session, call, decision, number, now_);
      if (const Node* output = step.find("output"))
        simulation_.report(session, call.args, decision, output->json(), number);
    }
    return unmet(step, decision);
  }

 private:
  PolicyPtr policy_;
  const Places& places_;
  Simulation simulation_;
  Millis now_ = 0;
};

// `fallback`, unless the table has a policy of its own.
Result<PolicyPtr> policy_of(const Node& table, PolicyPtr fallback) {
  const Node* own = table.find("policy");
  if (own == nullptr) return fallback;
  TRY_SET(const std::string text, own->string());
  return load_policy(text, own->place() + ": in this policy");
}

Result<ScenarioResult> run_case(const Node& scenario, const Node& document, const PolicyPtr& fallback) {
  TRY(scenario.allow_keys({"name", "steps", "policy", "files", "links"}));
  ScenarioResult result{scenario.place()};
  TRY(scenario.read("name", result.name));
  TRY_SET(const PolicyPtr policy, policy_of(scenario, fallback));
  Workspace workspace;
  TRY(workspace.add(document.find("files"), false));
  TRY(workspace.add(scenario.find("files"), false));
  TRY(workspace.add(scenario.find("links"), true));

  if (scenario.items("steps").empty()) return scenario.error("the case has no \"steps\"");
  Run run(policy, workspace.places());
  int64_t number = 0;
  for (const Node* step : scenario.items("steps")) {
    TRY_SET(const std::string problem, run.step(*step, ++number));
    if (!problem.empty() && result.failure.empty()) {
      result.failure = fmt::format("{}: step {}: {}", step->place(), number, problem);
    }
  }
  return result;
}

}  // namespace

Result<std::vector<ScenarioResult>> run_scenarios(const PolicyPtr& policy, std::string_view text,
                                                  std::string_view file) {
  TRY_SET(const Node document, Node::parse(text, file));
  TRY(document.allow_keys({"case", "policy", "files"}));
  TRY_SET(const PolicyPtr shared, policy_of(document, policy));
  if (document.items("case").empty()) return document.error("the file has no [[case]], so it tests nothing");
  std::vector<ScenarioResult> results;
  for (const Node* scenario : document.items("case")) {
    TRY_SET(results.emplace_back(), run_case(*scenario, document, shared));
  }
  return results;
}

}  // namespace interlock::rules
