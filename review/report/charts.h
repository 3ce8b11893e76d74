// The report's charts, as inline SVG. They take their colours from its style sheet.
#pragma once

#include "review/report/html.h"
#include "review/statistics/tallies.h"

namespace interlock::review {

struct ChartColumn {
  std::string label;
  // From the bottom up: a class in the style sheet, and a count.
  std::vector<std::pair<const char*, int64_t>> parts;
};

ChartColumn verdict_column(std::string label, const Verdicts& counts);
// Stacked columns over an axis of counts. `width` is in the units of a page that is 720 wide.
Html column_chart(const Html& title, const std::vector<ChartColumn>& columns, int width);
// One bar for a table's row, as long as its share of `most`.
Html verdict_bar(const Verdicts& counts, int64_t most);
Html verdict_legend();

}  // namespace interlock::review
