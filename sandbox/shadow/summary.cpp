#include "sandbox/shadow/summary.h"

namespace interlock::sandbox::shadow {

Summary summarize(const History& history, size_t first, size_t end, int64_t room) {
  Summary summary;
  if (history.header()) summary.workspace = history.header()->folders.front();
  const NetChanges net = net_changes(history.changes_of(first, end));
  size_t lost = 0;
  int64_t left = content_room(room);
  for (const auto& [path, change] : net) {
    if (!is_implied(net, path)) summary.files.push_back({path, change.word()});
    if (!history.can_undo(change)) ++lost;
    if (left >= 0 && change.after->is_file() && change.word() != "mode")
      left -= std::max<int64_t>(change.after->size, 0);
  }
  for (size_t step = first; step < std::min(end, history.steps().size()); ++step)
    summary.left_out.insert(history.steps()[step].left_out.begin(), history.steps()[step].left_out.end());
  if (left < 0) summary.problem = "It wrote more than an undo could keep a copy of; `size_mb` under [undo] caps that.";
  if (lost > 0) {
    summary.problem = fmt::format(
        "No copy could be kept of {} of the files. `interlock changes` names them, and `size_mb` under [undo] caps the "
        "copies.",
        lost);
  }
  const Strings gaps = history.gaps(first < history.steps().size() ? history.steps()[first].record : INT64_MAX);
  if (!gaps.empty()) summary.problem = gaps.back();
  return summary;
}

}  // namespace interlock::sandbox::shadow
