#include "engine/sessions/session_writes.h"

#include "base/text/path.h"
#include "rules/evaluate/file_rules.h"

namespace interlock::engine {
namespace {

bool is_in_repository(std::string folder) {
  for (; folder.size() > 1; folder = parent_path(folder)) {
    if (exists(join_path(folder, ".git"))) return true;
  }
  return false;
}

// Or a script that the model wrote after reading a page would count as a download, and ask at each run.
bool is_program(std::string_view path) {
  const std::string_view name = file_name(path);
  return contains(name, '.') && is_one_of(name.substr(name.rfind('.') + 1),
                                          "py sh bash zsh js mjs cjs ts tsx jsx rb pl php lua r go rs java c cpp");
}

// Where coding agents keep the notes and plans that later sessions read.
bool is_in_agents_folder(const std::string& path) {
  return std::ranges::any_of(split(path, '/'), [](std::string_view name) {
    return is_one_of(name, ".claude .codex .copilot .cursor .gemini");
  });
}

}  // namespace

sandbox::Labels above_ordinary(const std::shared_ptr<const rules::Policy>& policy, const std::string& agent,
                               const rules::Places& places, const rules::Labels& labels) {
  const int data = labels.data.level;
  const bool is_ordinary =
      data > 0 && data < policy->ask_at && data <= rules::FileRules(policy, agent, places).ordinary_data();
  return {is_ordinary ? 0 : data, labels.untrusted.level};
}

sandbox::Labels labels_of_session(const std::shared_ptr<const rules::Policy>& policy, const std::string& agent,
                                  const rules::Places& places, const rules::SessionState& session) {
  return above_ordinary(policy, agent, places, session.labels)
      .add(above_ordinary(policy, agent, places, session.pending));
}

bool takes_session_labels(const AgentId& agent, const rules::Places& places, const std::string& path) {
  if (agent.is_named() || (!is_within(path, places.workspace) && is_in_agents_folder(path))) return true;
  return !is_program(path) && !is_in_repository(places.workspace) && !is_in_repository(parent_path(path));
}

}  // namespace interlock::engine
