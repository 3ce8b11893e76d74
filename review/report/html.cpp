#include "review/report/html.h"

namespace interlock::review {
namespace {

constexpr size_t kRowsKeptTogether = 12;  // on one sheet of paper

}  // namespace

Html::Html(std::string_view text) {
  for (const char c : printable(text)) {
    if (contains("&<>\"'", c)) {
      markup_ += fmt::format("&#{};", static_cast<int>(c));
    } else {
      markup_ += c;
    }
  }
}

std::string Html::grouped(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

Html Html::trusted(std::string markup) {
  Html html;
  html.markup_ = std::move(markup);
  return html;
}

Html html_table(const std::vector<std::string_view>& headings, const std::vector<HtmlRow>& rows) {
  Html head;
  std::vector<Html> lines(rows.size());
  for (size_t column = 0; column < headings.size(); ++column) {
    if (std::ranges::all_of(rows, [&](const HtmlRow& row) { return row[column].empty(); })) continue;
    const bool is_number = headings[column].starts_with('#');
    head +=
        Html::of(is_number ? R"(<th class="n">{}</th>)" : "<th>{}</th>", headings[column].substr(is_number ? 1 : 0));
    for (size_t row = 0; row < rows.size(); ++row)
      lines[row] += Html::of(is_number ? R"(<td class="n">{}</td>)" : "<td>{}</td>", rows[row][column]);
  }
  Html body;
  for (const Html& line : lines) body += Html::of("<tr>{}</tr>\n", line);
  return Html::of("<div class=\"wide{}\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
                  rows.size() <= kRowsKeptTogether ? " short" : "", head, body);
}

Html html_time(std::string_view time) {
  return time.size() < 19 ? Html() : Html::of("<time>{} {}</time>", time.substr(0, 10), time.substr(11, 8));
}

Html html_duration(Millis duration) {
  const auto pair = [&](Millis large, const char* large_name, Millis small, const char* small_name) {
    const Millis rest = duration % large / small;
    return rest == 0 ? Html::of("{}&nbsp;{}", duration / large, large_name)
                     : Html::of("{}&nbsp;{}&nbsp;{}&nbsp;{}", duration / large, large_name, rest, small_name);
  };
  if (duration >= kDay) return pair(kDay, "d", kHour, "h");
  if (duration >= kHour) return pair(kHour, "h", kMinute, "min");
  if (duration >= kMinute) return pair(kMinute, "min", kSecond, "s");
  if (duration >= 10 * kSecond) return Html::of("{}&nbsp;s", duration / kSecond);
  if (duration >= kSecond) return Html::of("{}.{}&nbsp;s", duration / kSecond, duration % kSecond / 100);
  return Html::of("{}&nbsp;ms", duration);
}

Html html_share(int64_t part, int64_t whole) {
  if (whole == 0) return "–";
  const int64_t percent = ((200 * part) + whole) / (2 * whole);
  if (percent == 0 && part > 0) return "<1%";
  return percent == 100 && part < whole ? Html(">99%") : Html::of("{}%", percent);
}

}  // namespace interlock::review
