// What `approvals watch` shows, apart from where that comes from and what the keys do.
#pragma once

#include "adapters/operator/queue.h"
#include "cli/terminal.h"

namespace interlock::cli {

// A grant that one key gives with an approval.
struct GrantKey {
  char key = 0;
  std::string kind;
  std::string label;
};
std::vector<GrantKey> grant_keys(const adapters::ShownRequest& request);

struct WatchView {
  std::string heading;
  size_t selected = 0;
  Strings details;  // of the selected request, not yet wrapped
  size_t scroll = 0;
  std::string keys;
  std::string message;

  struct Page {
    Strings lines;
    size_t height = 0;  // of the part that scrolls
    bool reaches_end = false;
  };
  Page lay_out(const adapters::PendingRequests& queue, Screen::Size size) const;
};

}  // namespace interlock::cli
