#pragma once

#include "sandbox/interface/runner.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

struct WorkspaceSpec {
  std::string folder;  // on the host, or the name of `storage`
  uid_t user = 0;
  std::string rules;  // differs whenever `policy_for` may
  std::function<PathPolicy(const std::string& path)> policy_for;
  Labels worst;  // what is assumed when watching fails
  std::shared_ptr<const Storage> storage;
  std::vector<WorkspaceSpec> extra_folders;

  enum class Kind {
    workspace,
    read_only,
    repository,  // the git folder of a linked worktree or a submodule
    cache,       // the lasting home. It is written and labelled, and nothing on the host runs what is in it
  };
  Kind kind = Kind::read_only;                         // as most extra folders are
  bool is_history = false;                             // a cache that is a confined agent's own folder, and has no cap
  std::string mount_point;                             // where commands see it, if not at its own path
  std::function<bool(const std::string& path)> skips;  // whether a folder in it goes unwatched; none does if unset
  HarmlessFiles harmless;

  const std::string& seen_at() const { return mount_point.empty() ? folder : mount_point; }
};

}  // namespace interlock::sandbox
