#include "cli/queue/watch_view.h"

#include "cli/describe.h"

namespace interlock::cli {
namespace {

constexpr size_t kMostListedRows = 8;
constexpr std::string_view kReverse = "7";
constexpr std::string_view kBold = "1";
constexpr std::string_view kAlarm = "1;31";
constexpr std::string_view kFaint = "2";

std::string styled(std::string_view style, const std::string& text) {
  return fmt::format("\x1b[{}m{}\x1b[m", style, text);
}

// For the queue's rows alone: the selected request is shown whole below them.
std::string cut_to(const std::string& text, size_t columns) {
  const Strings pieces = wrap(printable(text), columns - 3);
  return pieces[0] + (pieces.size() > 1 ? "..." : "");
}

// Its end is what says whose a host is, so a long one loses its start.
std::string aim_of(const adapters::PendingRequest& request) {
  constexpr size_t kMostBytes = 36;
  if (request.destinations.empty() || request.destinations.front().empty()) return "";
  std::string_view first = request.destinations.front();
  const bool is_long = first.size() > kMostBytes;
  while (first.size() > kMostBytes || !is_utf8(first)) first.remove_prefix(1);
  const int64_t others = std::ssize(request.destinations) - 1 + request.more_destinations;
  return fmt::format("[{}{}{}] ", is_long ? "..." : "", first, others == 0 ? "" : fmt::format(" +{}", others));
}

std::string queue_row(const adapters::PendingRequest& request) {
  return fmt::format(" {}  {:>3}  {:>4}  {:<14} {}{}", request.id, request.risk.score(), time_until(request.expires),
                     shorten(request.host.value_or(request.session), 13), aim_of(request), request.call);
}

void add_wrapped(Strings& lines, const std::string& text, size_t columns, std::string_view style) {
  for (const std::string& piece : wrap(text, columns)) lines.push_back(style.empty() ? piece : styled(style, piece));
}

}  // namespace

std::vector<GrantKey> grant_keys(const adapters::ShownRequest& request) {
  std::vector<GrantKey> keys;
  for (const std::string& kind : request.offers)
    keys.push_back({kind == "command" ? 'c' : 'g', kind, "grant this " + kind});
  const std::map<std::string, char> usual = {{"development", 'e'}, {"source", 'f'}, {"project", 'p'}};
  std::string_view spare = "tuvwxyzhil";
  for (const std::string& kind : request.answers) {
    if (!usual.contains(kind) && spare.empty()) continue;
    keys.push_back({usual.contains(kind) ? usual.at(kind) : spare.front(), kind, "answer " + kind});
    if (!usual.contains(kind)) spare.remove_prefix(1);
  }
  return keys;
}

WatchView::Page WatchView::lay_out(const adapters::PendingRequests& queue, Screen::Size size) const {
  if (size.rows < 12 || size.columns < 40) return {{"The window is too small."}};
  const size_t columns = size.columns - 1;
  Page page{{styled(kBold, cut_to(heading, columns))}};
  const size_t listed = std::min({queue.size(), kMostListedRows, size.rows / 5});
  const size_t first = std::min(selected - std::min(selected, listed / 2), queue.size() - listed);
  for (size_t i = first; i < first + listed; ++i) {
    const std::string row = cut_to(queue_row(queue[i]), columns);
    page.lines.push_back(i == selected ? styled(kReverse, row) : row);
  }
  page.lines.push_back(styled(kFaint, std::string(columns, '-')));

  Strings foot = {styled(kBold, cut_to(message, columns))};
  add_wrapped(foot, keys, columns, kFaint);
  Strings body;
  for (const std::string& line : details) add_wrapped(body, line, columns, line.starts_with("WARNING") ? kAlarm : "");
  page.height = size.rows - std::min(size.rows, page.lines.size() + foot.size() + 1);
  const size_t top = std::min(scroll, body.size() - std::min(body.size(), page.height));
  for (size_t i = top; i < top + page.height; ++i) page.lines.push_back(i < body.size() ? body[i] : "");
  const size_t below = body.size() - std::min(body.size(), top + page.height);
  page.reaches_end = below == 0;
  page.lines.push_back(below == 0 ? "" : styled(kReverse, fmt::format(" {} more lines: space shows them ", below)));
  page.lines.insert(page.lines.end(), foot.begin(), foot.end());
  return page;
}

}  // namespace interlock::cli
