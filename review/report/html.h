// Markup that is safe by its type: whatever is not already Html is escaped on its way in.
#pragma once

#include "base/text/text.h"
#include "base/time/time.h"

namespace interlock::review {

class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  Html(const Strings& list) : Html(join(list, ", ")) {}
  // With its thousands apart.
  Html(std::integral auto number) : markup_(grouped(static_cast<int64_t>(number))) {}

  // `pattern` is markup of our own, with {} for each piece.
  template <typename... Pieces>
  static Html of(const char* pattern, const Pieces&... pieces) {
    return trusted(fmt::format(fmt::runtime(pattern), Html(pieces).markup()...));
  }
  static Html trusted(std::string markup);

  Html& operator+=(const Html& more) { return markup_ += more.markup_, *this; }
  const std::string& markup() const { return markup_; }
  bool empty() const { return markup_.empty(); }

 private:
  static std::string grouped(int64_t number);

  std::string markup_;
};

using HtmlRow = std::vector<Html>;

// A heading that starts with # is that of a column of numbers. A column with nothing in it is left out.
Html html_table(const std::vector<std::string_view>& headings, const std::vector<HtmlRow>& rows);
// With the row `cells(item)` for each item.
template <typename Items, typename Cells>
Html html_table(const std::vector<std::string_view>& headings, const Items& items, Cells cells) {
  std::vector<HtmlRow> rows(items.size());
  std::ranges::transform(items, rows.begin(), cells);
  return html_table(headings, rows);
}
// "2026-03-01 09:30:00", from a record's time.
Html html_time(std::string_view time);
// "0.4 s", "12 min 5 s" or "3 d 4 h".
Html html_duration(Millis duration);
// "12%", or a dash if `whole` is 0. Only none is 0%, and only all is 100%.
Html html_share(int64_t part, int64_t whole);

inline Html flagged(const Html& text) { return Html::of(R"(<span class="flag">{}</span>)", text); }
// In place of a table or chart that would be empty.
inline Html nothing(const char* words = "None.") { return Html::of(R"(<p class="none">{}</p>)", words); }

}  // namespace interlock::review
