#include "base/text/diff.h"

#include <fmt/core.h>

#include <span>

namespace interlock {
namespace {

using Lines = std::span<const std::string_view>;

constexpr size_t kMaxComparisons = 2'000'000;

// Each keeps its line end, so that a last line that gains or loses one shows as changed.
std::vector<std::string_view> lines_with_ends(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// One operation for each line of either, by their longest common subsequence.
std::string operations(Lines before, Lines after) {
  if (before.size() * after.size() > kMaxComparisons) return std::string(before.size(), '-').append(after.size(), '+');
  const size_t width = after.size() + 1;
  std::vector<uint32_t> table((before.size() + 1) * width);
  const auto common = [&](size_t i, size_t j) -> uint32_t& { return table[i * width + j]; };
  for (size_t i = before.size(); i-- > 0;) {
    for (size_t j = after.size(); j-- > 0;) {
      common(i, j) = before[i] == after[j] ? common(i + 1, j + 1) + 1 : std::max(common(i + 1, j), common(i, j + 1));
    }
  }
  std::string ops;
  size_t i = 0;
  size_t j = 0;
  while (i < before.size() && j < after.size()) {
    ops += before[i] == after[j] ? ' ' : common(i + 1, j) >= common(i, j + 1) ? '-' : '+';
    i += ops.back() != '+' ? 1 : 0;
    j += ops.back() != '-' ? 1 : 0;
  }
  return ops.append(before.size() - i, '-').append(after.size() - j, '+');
}

std::string operations_between_shared_ends(Lines before, Lines after) {
  const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  before = before.subspan(head);
  after = after.subspan(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin();
  const std::string middle = operations(before.first(before.size() - tail), after.first(after.size() - tail));
  return (std::string(head, ' ') + middle).append(tail, ' ');
}

}  // namespace

std::vector<DiffLine> diff_lines(std::string_view before, std::string_view after, size_t context) {
  const std::vector<std::string_view> old_lines = lines_with_ends(before);
  const std::vector<std::string_view> new_lines = lines_with_ends(after);
  const std::string ops = operations_between_shared_ends(old_lines, new_lines);
  std::vector<DiffLine> diff;
  size_t skipped = 0;
  size_t shown_until = 0;
  size_t next_change = ops.find_first_of("+-");
  const auto note_skipped = [&] {
    if (skipped > 0) diff.push_back({'@', fmt::format("{} unchanged line{}", skipped, skipped == 1 ? "" : "s")});
    skipped = 0;
  };
  for (size_t at = 0, i = 0, j = 0; at < ops.size(); ++at) {
    const std::string_view line = ops[at] == '+' ? new_lines[j] : old_lines[i];
    i += ops[at] != '+' ? 1 : 0;
    j += ops[at] != '-' ? 1 : 0;
    if (next_change < at) next_change = ops.find_first_of("+-", at);
    if (next_change == at) shown_until = at + context + 1;
    if (context != kEveryLine && at >= shown_until && next_change - at > context) {
      ++skipped;
      continue;
    }
    note_skipped();
    diff.push_back({ops[at], std::string(line.substr(0, line.find('\n')))});
  }
  note_skipped();
  return diff;
}

}  // namespace interlock
