// Catch2 under either of its major versions: Debian 12 has 2 and Debian 13 has 3. Keep to what both offer.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <string_view>

#include "base/result.h"

namespace interlock::test {

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The value of a result that must have succeeded. A failure ends the test with its message.
template <typename T>
T must(Result<T> result) {
  if (!result) FAIL(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// The message of a result that must have failed.
template <typename T>
std::string refusal(const Result<T>& result) {
  REQUIRE_FALSE(result.has_value());
  return result.error().message;
}

}  // namespace interlock::test
