// The warden keeps one gVisor sandbox on the host's side.
//
// It is two processes. The inner one is PID 1 of new process and mount namespaces, has the caller's rights and no more,
// and runs runsc. When the daemon's socket on descriptor 0 closes, for whatever reason, the outer one kills it,
// whatever it is waiting for, and the kernel takes every process and mount with it. The outer one then removes the
// cgroup. So a crash of the daemon leaves nothing.
#pragma once

#include <sys/types.h>

#include "model/settings/sandbox_settings.h"
#include "sandbox/channel/protocol.h"

namespace interlock::sandbox::warden {

// The descriptors that it is started with. The first carries Control, the second is init's, and the third carries
// FileChange.
constexpr int kControl = 0;
constexpr int kChannel = 3;
constexpr int kChanges = 4;

// Its one argument, as JSON.
struct Spec {
  std::string runsc, platform, init;
  std::string image;  // empty for the host's /usr
  std::string home;   // Interlock's
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::string cgroup;
  Limits limits;

  void fields(auto& f) {
    f.always("runsc", runsc, "platform", platform, "init", init, "image", image, "home", home);
    f.always("user", user, "group", group, "groups", groups, "cgroup", cgroup);
    f.always("memory_mb", limits.memory_mb, "cpu_percent", limits.cpu_percent);
    f.always("processes", limits.processes, "scratch_mb", limits.scratch_mb);
  }
};

// What the daemon's socket carries. Each is followed by its fields.
enum class Control : uint8_t {
  // To the warden. The first five are each answered by any number of `found`, and then `done`.
  attach,  // id: slot; path, whether it is writable, its cap in MB; with a mount of the agent's own storage, if it is
           // that
  cover,   // id: slot; path, kind, then the path, mode, size, time and link of each placeholder
  mappable,
  trace,   // with a socket, on which gVisor is to report
  traced,  // once it does
  settle,
  pack,  // a shadow::PackOrder, with the pack
  mark,  // a shadow::Mark, which is answered among the changes
  freeze,
  thaw,

  // From the warden.
  found,  // text
  done,
  unenforced,  // limits..., in addition to any that were told before
  error,       // message
  out_of_memory,
};
using ControlFrame = BasicFrame<Control>;

// Returns once nothing is left of the sandbox: false if it could not be started.
bool run(const Spec& spec);

}  // namespace interlock::sandbox::warden
