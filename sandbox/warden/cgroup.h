// Limits on a sandbox's memory, CPU and tasks, under either version of cgroups.
#pragma once

#include <sys/types.h>

#include "model/settings/sandbox_settings.h"

namespace interlock::sandbox {

// A folder in which this process may make a group that one controller governs.
struct CgroupParent {
  std::string controller;  // "memory", "cpu" or "pids"
  std::string folder;
  bool unified = false;  // version 2

  bool operator==(const CgroupParent&) const = default;
};

// From the text of /proc/self/mountinfo and /proc/self/cgroup. Pure.
std::vector<CgroupParent> find_cgroup_parents(std::string_view mounts, std::string_view memberships);
std::vector<CgroupParent> own_cgroup_parents();

// Removes the empty groups whose names start with `prefix`.
void sweep_cgroups(const std::vector<CgroupParent>& parents, std::string_view prefix);

class Cgroup {
 public:
  // Does what it may. What it may not is in `unenforced`.
  Cgroup(const std::vector<CgroupParent>& parents, const std::string& name, const Limits& limits);
  // Call it once its processes have ended.
  void remove() const;

  void add(pid_t pid);
  // "memory" and "cpu", if the policy limits them and they cannot be.
  Strings unenforced() const;
  bool ran_out_of_memory() const;

 private:
  std::vector<CgroupParent> groups_;  // with `folder` our own
  bool limits_cpu_ = false;
};

}  // namespace interlock::sandbox
