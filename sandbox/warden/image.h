#pragma once

#include "base/result.h"

namespace interlock::sandbox::warden {

// Shows the host's system folders, read-only, under the empty folder `image`.
Result<void> build_host_image(const std::string& image);

}  // namespace interlock::sandbox::warden
