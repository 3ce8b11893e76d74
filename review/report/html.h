// Markup that is safe by its type: whatever is not already Html is escaped on its way in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/time/time.h"

namespace interlock::review {

class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  // With its thousands apart.
  Html(int64_t number);
  // A string or number as above, a list with commas, a truth as yes or no, and null as nothing.
  Html(const Json& value);

  // `pattern` is markup of our own, with {} for each piece.
  template <typename... Pieces>
  static Html of(const char* pattern, const Pieces&... pieces) {
    return fill(pattern, {Html(pieces)...});
  }

  Html& operator+=(const Html& more) { return markup_ += more.markup_, *this; }
  const std::string& markup() const { return markup_; }
  bool empty() const { return markup_.empty(); }

 private:
  static Html fill(std::string_view pattern, const std::vector<Html>& pieces);

  std::string markup_;
};

using HtmlRow = std::vector<Html>;

// A heading that starts with # is that of a column of numbers. A column with nothing in it is left out.
Html html_table(const std::vector<std::string_view>& headings, const std::vector<HtmlRow>& rows);
// "2026-03-01 09:30:00", from a record's time.
Html html_time(const Json& time);
// "0.4 s", "12 min 5 s" or "3 d 4 h".
Html html_duration(Millis duration);
// "12%", or a dash if `whole` is 0. Only none is 0%, and only all is 100%.
Html html_share(int64_t part, int64_t whole);

}  // namespace interlock::review
