#include "base/text/amount.h"

#include <charconv>

namespace interlock {
namespace {

bool is_run_of_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::optional<int> read_exponent(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  int value = 0;
  if (!is_run_of_digits(text) || std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    return {};
  return is_negative ? -value : value;
}

}  // namespace

std::optional<Amount> Amount::parse(std::string_view text) { return read(text, kParsedWhole); }

std::optional<Amount> Amount::restore(std::string_view text) { return read(text, kWhole); }

std::optional<Amount> Amount::read(std::string_view text, int most_whole) {
  const size_t mark = text.find_first_of("eE");
  const std::optional<int> exponent = mark == text.npos ? 0 : read_exponent(text.substr(mark + 1));
  text = text.substr(0, mark);
  const size_t point = text.find('.');
  const std::string_view whole = text.substr(0, point);
  if (!exponent || !is_run_of_digits(whole) || (point != text.npos && !is_run_of_digits(text.substr(point + 1))))
    return {};

  Amount amount;
  Amount rounding;
  int64_t next = kWhole - std::ssize(whole) - *exponent;
  for (const char digit : text) {
    if (digit == '.') continue;
    const int64_t at = next++;
    if (digit == '0') continue;
    if (at < kWhole - most_whole) return {};
    if (at < kWhole + kPlaces) {
      amount.digits_[static_cast<size_t>(at)] = static_cast<uint8_t>(digit - '0');
    } else {
      rounding.digits_.back() = 1;
    }
  }
  return amount + rounding;
}

std::string Amount::text() const {
  std::string text;
  for (const uint8_t digit : digits_) text += static_cast<char>('0' + digit);
  text.insert(kWhole, ".");
  text.erase(text.find_last_not_of('0') + 1);
  text.erase(0, std::min<size_t>(text.find_first_not_of('0'), kWhole - 1));
  if (text.ends_with('.')) text.pop_back();
  return text;
}

Amount Amount::operator+(const Amount& other) const {
  Amount sum;
  int carry = 0;
  for (size_t at = digits_.size(); at-- > 0;) {
    const int column = digits_[at] + other.digits_[at] + carry;
    sum.digits_[at] = static_cast<uint8_t>(column % 10);
    carry = column / 10;
  }
  return sum;
}

Amount Amount::operator-(const Amount& other) const {
  if (*this < other) return {};
  Amount rest;
  int borrowed = 0;
  for (size_t at = digits_.size(); at-- > 0;) {
    const int column = digits_[at] - other.digits_[at] - borrowed;
    borrowed = column < 0 ? 1 : 0;
    rest.digits_[at] = static_cast<uint8_t>(column + (10 * borrowed));
  }
  return rest;
}

}  // namespace interlock
