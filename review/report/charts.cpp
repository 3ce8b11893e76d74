#include "review/report/charts.h"

namespace interlock::review {
namespace {

constexpr double kPlotTop = 16;
constexpr double kPlotHeight = 130;
constexpr double kPlotLeft = 46;
constexpr double kLetterWidth = 5.6;
constexpr double kWidestColumn = 44;
// One denial among a million calls must still show.
constexpr double kThinnestPart = 1.5;
constexpr size_t kMostNumberedColumns = 12;

std::string coordinate(double value) { return fmt::format("{:.1f}", value); }
double ratio(int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

int64_t height_of(const ChartColumn& column) {
  int64_t total = 0;
  for (const auto& [style, count] : column.parts) total += count;
  return total;
}

// 1, 2 or 5 times a power of ten, such that four or fewer steps reach `most`.
int64_t axis_step(int64_t most) {
  for (int64_t power = 1;; power *= 10) {
    for (const int64_t step : {power, 2 * power, 5 * power}) {
      if (4 * step >= most) return step;
    }
  }
}

Html svg_text(double x, double y, const char* anchor, const Html& text) {
  return Html::of(R"(<text x="{}" y="{}" text-anchor="{}">{}</text>)", coordinate(x), coordinate(y), anchor, text);
}

Html svg_box(const char* style, double x, double y, double width, double height, const Html& tip) {
  return Html::of(R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}"><title>{}</title></rect>)", style,
                  coordinate(x), coordinate(y), coordinate(width), coordinate(height), tip);
}

}  // namespace

ChartColumn verdict_column(std::string label, const Verdicts& counts) {
  return {std::move(label), {{"allowed", counts.allow}, {"held", counts.ask}, {"denied", counts.deny}}};
}

Html column_chart(const Html& title, const std::vector<ChartColumn>& columns, int width) {
  int64_t most = 1;
  size_t letters = 1;
  for (const ChartColumn& column : columns) {
    most = std::max(most, height_of(column));
    letters = std::max(letters, column.label.size());
  }
  const int64_t step = axis_step(most);
  const int64_t top = (most + step - 1) / step * step;
  const double base = kPlotTop + kPlotHeight;
  Html svg;
  for (int64_t level = 0; level <= top; level += step) {
    const double y = base - (kPlotHeight * ratio(level, top));
    svg += Html::of(R"(<path class="{}" d="M{} {}H{}"/>)", level == 0 ? "axis" : "grid", coordinate(kPlotLeft),
                    coordinate(y), std::to_string(width));
    svg += svg_text(kPlotLeft - 6, y + 3, "end", level);
  }
  const double slot = (width - kPlotLeft) / static_cast<double>(columns.size());
  const double thickness = std::min(slot * 0.76, kWidestColumn);
  const double label_width = static_cast<double>(letters) * kLetterWidth;
  const bool is_sparse = columns.size() <= kMostNumberedColumns;
  const auto labelled_every =
      is_sparse && label_width < 1.3 * slot ? 1 : static_cast<size_t>((label_width + 14) / slot) + 1;
  for (size_t place = 0; place < columns.size(); ++place) {
    const ChartColumn& column = columns[place];
    const double middle = kPlotLeft + (slot * (static_cast<double>(place) + 0.5));
    double y = base;
    for (const auto& [style, count] : column.parts) {
      if (count == 0) continue;
      const double height = std::max(kPlotHeight * ratio(count, top), kThinnestPart);
      y -= height;
      svg += svg_box(style, middle - (thickness / 2), y, thickness, height,
                     Html::of("{}: {} {}", column.label, count, style));
    }
    if (is_sparse && y < base) svg += svg_text(middle, y - 4, "middle", height_of(column));
    if (place % labelled_every == 0 && (is_sparse || middle + (label_width / 2) <= width))
      svg += svg_text(middle, base + 15, "middle", column.label);
  }
  return Html::of(
      R"(<figure><figcaption>{}</figcaption><svg viewBox="0 0 {} 168" role="img" aria-label="{}">{}</svg></figure>)",
      title, std::to_string(width), title, svg);
}

Html verdict_bar(const Verdicts& counts, int64_t most) {
  Html svg;
  double x = 0;
  for (const ChartColumn column = verdict_column("", counts); const auto& [style, count] : column.parts) {
    if (count == 0) continue;
    const double width = std::max(196 * ratio(count, most), kThinnestPart);
    svg += svg_box(style, x, 0, width, 10, Html::of("{} {}", count, style));
    x += width;
  }
  return Html::of(R"(<svg class="bar" viewBox="0 0 200 10" aria-hidden="true">{}</svg>)", svg);
}

Html verdict_legend() {
  return Html::of(R"(<p class="legend"><i class="allowed"></i>Allowed <i class="held"></i>Held for a person )"
                  R"(<i class="denied"></i>Denied</p>)");
}

}  // namespace interlock::review
