// The file tree that commands see: the read-only image under a writable layer that lives in memory.
// init itself stays outside it. Each function ends the sandbox if it fails.
#pragma once

#include <string>

namespace interlock::sandbox::guest {

inline const std::string kRoot = "/new";
inline const std::string kScratch = "/scratch";
// What commands have written, under the names it has in kRoot.
inline const std::string kUpperLayer = kScratch + "/upper";

void build_root(int scratch_mb);
void mount_slot(int slot, const std::string& path);
// A path that ends in a slash makes a folder. What is there already is kept.
void provide_file(const std::string& path, const std::string& content);
bool scratch_is_full();

}  // namespace interlock::sandbox::guest
