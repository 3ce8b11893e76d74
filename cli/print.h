// Printing for people. Whatever passes through here is made printable first, since much of it was written by an agent.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::cli {

void print_line(std::string_view text = "");
// On stderr, after the program's name.
void complain(std::string_view text);

template <typename First, typename... Rest>
void print_line(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  print_line(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}
template <typename First, typename... Rest>
void complain(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  complain(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}

// One line; or for an array, one for each item.
void print_json(const Json& value);
// Columns as wide as their widest cell.
void print_table(const std::vector<Strings>& rows);

// A string as it is, and anything else as JSON.
std::string text_of(const Json& value);
// One line for a record, and for what a query has added to it.
std::string record_line(const Json& row);

}  // namespace interlock::cli

// As `text_of` gives it, and nothing for null.
template <>
struct fmt::formatter<interlock::Json> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const interlock::Json& value, format_context& context) {
    const std::string text = value.is_null() ? "" : interlock::cli::text_of(value);
    return std::copy(text.begin(), text.end(), context.out());
  }
};
