// A decimal number that is not negative, for sums that must be exact: 0.1 and 0.2 make 0.3.
#pragma once

#include <array>

#include "base/text/text.h"

namespace interlock {

class Amount {
 public:
  // Digits, perhaps with a point among them, and perhaps an exponent. Nothing for any other text, or from 10^30 on.
  // Places after the twentieth round it up.
  static std::optional<Amount> parse(std::string_view text);
  // The shortest form without an exponent, which `restore` reads.
  std::string text() const;
  // As `parse`, but it also takes the larger numbers that sums can reach.
  static std::optional<Amount> restore(std::string_view text);

  Amount operator+(const Amount& other) const;
  // 0 if `other` is the greater.
  Amount operator-(const Amount& other) const;
  bool operator==(const Amount&) const = default;
  bool operator<(const Amount& other) const { return digits_ < other.digits_; }

 private:
  static constexpr int kWhole = 50;
  static constexpr int kPlaces = 20;
  // No sum of fewer than 10^20 amounts can overflow.
  static constexpr int kParsedWhole = 30;

  static std::optional<Amount> read(std::string_view text, int most_whole);

  std::array<uint8_t, kWhole + kPlaces> digits_{};  // the most significant first
};

}  // namespace interlock
