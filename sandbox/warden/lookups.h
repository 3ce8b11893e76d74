// What the warden looks up for the daemon, whose loop must not wait for a disk.
#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::sandbox::warden {

// The files, each as SLOT/PATH, that gVisor holds open for reading and writing both, as a map that is written through
// needs. It keeps them so until long after a command has closed them.
Result<Strings> mappable_files();

}  // namespace interlock::sandbox::warden
