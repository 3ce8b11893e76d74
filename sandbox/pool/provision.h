#pragma once

#include "base/os/user.h"
#include "model/settings/sandbox_settings.h"
#include "sandbox/channel/protocol.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

// An attached folder, and where commands see it. Slot 0 is the workspace.
struct Mount {
  uint32_t slot = 0;
  std::string path;
  bool is_home = false;
};

// What init is told once, before the first command: its user, the few files that programs expect, and the mounts.
std::vector<Frame> boot_frames(const User& user, const SandboxSettings& settings, std::vector<Mount> mounts);

// A clean environment, with the proxy's part and that of a command's tools. It is sent before a command if it has
// changed.
std::vector<Frame> environment_frames(const User& user, const SandboxSettings& settings, Environment proxy,
                                      Environment tools);

// Whether sandboxes need a variable of this name for something else than a secret.
bool is_reserved_variable(const std::string& name);

}  // namespace interlock::sandbox
