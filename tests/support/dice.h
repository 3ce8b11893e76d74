#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace interlock::test {

// Seeded choices that are the same with every standard library, so that a failure can be repeated.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  size_t below(size_t limit) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return (state_ >> 33) % limit;
  }

  std::string text(size_t size, std::string_view alphabet) {
    std::string drawn;
    while (drawn.size() < size) drawn += alphabet[below(alphabet.size())];
    return drawn;
  }

  // Up to `limit` of the fragments, joined.
  std::string jumble(size_t limit, const std::vector<std::string>& fragments) {
    std::string drawn;
    for (size_t left = below(limit + 1); left > 0; --left) drawn += fragments[below(fragments.size())];
    return drawn;
  }

 private:
  uint64_t state_;
};

}  // namespace interlock::test
