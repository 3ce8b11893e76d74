// Finds the session that an operator means, and reads its changes.
#pragma once

#include "engine/operator/operator_api.h"
#include "engine/shadow/shadows.h"
#include "rules/gather/content.h"

namespace interlock::engine {

struct ChangeQuery {
  Principal who;
  SessionName session;  // without a name, the latest that changed something in `folder`
  std::string folder;   // where the operator is
  Strings paths;        // from there if that is in the workspace, and otherwise from the workspace
};

struct ChangedSession {
  Session session;
  Approver by;
  shadow::PackKeys keys;
  rules::Scanner scanner;
  shadow::History history;

  // As commands see it; empty if nothing is kept.
  std::string workspace() const { return history.header() ? history.header()->folders.front() : ""; }
  Strings absolute(const ChangeQuery& query) const;
  // From the workspace, with any secret masked.
  std::string shown(const std::string& path) const;
  // What every answer starts with.
  Json view(int64_t from) const;
};

// Without the role `review`, an operator finds only the sessions whose commands ran as their own user.
void find_changed_session(OperatorApi& api, Workers& workers, const std::string& home, const ChangeQuery& query,
                          const Reply<std::shared_ptr<ChangedSession>>& reply);

}  // namespace interlock::engine
