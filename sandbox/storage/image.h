// Root filesystems that sandboxes can be built on instead of the host's /usr. They are kept in the home, under images/.
#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::sandbox {

// `source` is a folder, a tar archive, or an OCI layout (FOLDER or FOLDER:TAG, for which umoci is needed).
// An import that fails leaves nothing behind.
Result<void> import_image(const std::string& home, const std::string& name, const std::string& source);
Result<void> remove_image(const std::string& home, const std::string& name);
Strings list_images(const std::string& home);
// The image's root folder.
Result<std::string> find_image(const std::string& home, const std::string& name);

}  // namespace interlock::sandbox
