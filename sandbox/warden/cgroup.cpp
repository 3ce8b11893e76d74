#include "sandbox/warden/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/os/files.h"
#include "base/text/path.h"

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxText = 4 << 20;
constexpr int64_t kPeriodMicros = 100'000;
// gVisor's own needs, on top of what the commands may use.
constexpr int64_t kKernelMegabytes = 48;
// Reaching this kills the whole sandbox, so it is set well above what the limit inside lets happen.
constexpr int64_t kHostTasksPerProcess = 8;
constexpr int64_t kKernelTasks = 512;

// This process's group in the hierarchy of `controller`; version 2's has the empty name.
std::optional<std::string_view> membership(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() >= 3 && includes(split(fields[1], ','), controller)) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return {};
}

std::optional<CgroupParent> find_parent(std::string_view mounts, std::string_view memberships,
                                        const std::string& controller) {
  const bool unified = !membership(memberships, controller);
  const std::optional<std::string_view> group = membership(memberships, unified ? "" : controller);
  for (const std::string_view line : split(mounts, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (!group || fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const std::string_view root = fields[3];
    const bool governs =
        unified ? type == "cgroup2" : type == "cgroup" && includes(split(fields.back(), ','), controller);
    if (!governs || !is_within(*group, root)) continue;
    const std::string mount(fields[4]);
    const std::string own = normal_path(mount + "/" + std::string(group->substr(root.size())));
    // Under version 2 a group that holds processes cannot pass controllers down, so ours goes beside our own.
    return CgroupParent{controller, unified && own != mount ? parent_path(own) : own, unified};
  }
  return {};
}

bool set(const CgroupParent& group, std::string_view file, const std::string& value) {
  return write_file(join_path(group.folder, file), value).has_value();
}

bool apply(const CgroupParent& group, const Limits& limits) {
  if (group.controller == "pids") {
    return set(group, "pids.max", std::to_string(limits.processes * kHostTasksPerProcess + kKernelTasks));
  }
  if (group.controller == "cpu") {
    const std::string quota = std::to_string(kPeriodMicros * limits.cpu_percent / 100);
    return group.unified ? set(group, "cpu.max", fmt::format("{} {}", quota, kPeriodMicros))
                         : set(group, "cpu.cfs_quota_us", quota);
  }
  const std::string bytes = std::to_string((limits.memory_mb + kKernelMegabytes) << 20);
  if (!set(group, group.unified ? "memory.max" : "memory.limit_in_bytes", bytes)) return false;
  // Swap would be a way round. These are missing where the kernel does not count it.
  set(group, group.unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes", group.unified ? "0" : bytes);
  if (group.unified) set(group, "memory.oom.group", "1");
  return true;
}

}  // namespace

std::vector<CgroupParent> find_cgroup_parents(std::string_view mounts, std::string_view memberships) {
  std::vector<CgroupParent> parents;
  for (const char* controller : {"memory", "cpu", "pids"}) {
    if (auto parent = find_parent(mounts, memberships, controller)) parents.push_back(std::move(*parent));
  }
  return parents;
}

std::vector<CgroupParent> own_cgroup_parents() {
  return find_cgroup_parents(read_file("/proc/self/mountinfo", kMaxText).value_or(""),
                             read_file("/proc/self/cgroup", kMaxText).value_or(""));
}

void sweep_cgroups(const std::vector<CgroupParent>& parents, std::string_view prefix) {
  for (const CgroupParent& parent : parents) {
    for (const std::string& name : list_folder(parent.folder, kMaxText)) {
      if (name.starts_with(prefix)) ::rmdir(join_path(parent.folder, name).c_str());
    }
  }
}

Cgroup::Cgroup(const std::vector<CgroupParent>& parents, const std::string& name, const Limits& limits)
    : limits_cpu_(limits.cpu_percent > 0) {
  for (const CgroupParent& parent : parents) {
    if (parent.controller == "cpu" && !limits_cpu_) continue;
    if (parent.unified) set(parent, "cgroup.subtree_control", "+" + parent.controller);
    CgroupParent group{parent.controller, join_path(parent.folder, name), parent.unified};
    if (::mkdir(group.folder.c_str(), 0755) != 0 && errno != EEXIST) continue;
    if (!apply(group, limits)) group.controller = "";  // it is still ours to remove
    groups_.push_back(std::move(group));
  }
}

void Cgroup::remove() const {
  for (const CgroupParent& group : groups_) {
    // The kernel takes a moment to let go of processes that have ended.
    for (int tries = 0; tries < 200 && ::rmdir(group.folder.c_str()) != 0 && errno == EBUSY; ++tries) ::usleep(5000);
  }
}

void Cgroup::add(pid_t pid) {
  for (CgroupParent& group : groups_) {
    if (!group.controller.empty() && !set(group, "cgroup.procs", std::to_string(pid))) group.controller = "";
  }
}

Strings Cgroup::unenforced() const {
  Strings names = {"memory"};
  if (limits_cpu_) names.emplace_back("cpu");
  for (const CgroupParent& group : groups_) std::erase(names, group.controller);
  return names;
}

bool Cgroup::ran_out_of_memory() const {
  const auto group = std::ranges::find(groups_, "memory", &CgroupParent::controller);
  if (group == groups_.end()) return false;
  const std::string file = join_path(group->folder, group->unified ? "memory.events" : "memory.oom_control");
  const std::string counts = read_file(file, kMaxText).value_or("");
  return contains(counts, "oom_kill ") && !contains(counts, "oom_kill 0");
}

}  // namespace interlock::sandbox
