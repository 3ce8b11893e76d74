// For the demo, which shows that verification notices an edit.
#pragma once

#include "base/result.h"

namespace interlock::audit {

// Copies the log of `home` to a new folder, and there replaces `from` by `to` in the bytes of one record.
Result<void> forge_copy(const std::string& home, const std::string& folder, int64_t index, std::string_view from,
                        std::string_view to);

}  // namespace interlock::audit
