// The file tree that commands see: the read-only image under a writable layer that lives in memory.
// init itself stays outside it. Each function ends the sandbox if it fails.
#pragma once

#include "sandbox/channel/provision.h"
#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {

inline const std::string kRoot = "/new";
inline const std::string kScratch = "/scratch";
// What commands have written, under the names it has in kRoot.
inline const std::string kUpperLayer = kScratch + "/upper";

void build_root(int scratch_mb);
void mount_slot(int slot, const std::string& path);
void provision(const Frame& frame);
// One that is scratch space or in a home, as commands see it. This alone fails quietly.
Descriptor own_folder(const std::string& path);
bool scratch_is_full();

}  // namespace interlock::sandbox::guest
