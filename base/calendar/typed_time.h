// Times as people type them.
#pragma once

#include "base/time/time.h"

namespace interlock {

// All that `parse_time` takes, and "now", "7d", "2 hours ago", "yesterday", "2026/03/01", "1 March 2026", "Mar 1, 2026
// 2:30 pm", "March 2026" or "14:30", perhaps followed by a zone. Without one, UTC. The span is all that the words
// cover: a month, a day or a minute. What could mean two times is refused, with both named.
Result<TimeSpan> parse_typed_time(std::string_view text, Millis now);

}  // namespace interlock
