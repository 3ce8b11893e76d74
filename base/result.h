// Expected failures are values. A message names the cause and, where there is one, the fix.
#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace interlock {

struct Error {
  enum class Kind {
    invalid,      // the input is wrong, and trying again will not help
    unavailable,  // the input may be fine, but we could not do it
  };
  Kind kind = Kind::invalid;
  std::string message;
};

template <typename T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Error::Kind::invalid, fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
Failure unavailable(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Error::Kind::unavailable, fmt::format(format, std::forward<Args>(args)...)});
}

// "cannot ACTION SUBJECT: " and the text of errno.
Failure system_failure(std::string_view action, std::string_view subject);

// For an error that is no fault of our caller's input, such as a damaged log or a daemon's refusal.
template <typename T>
Result<T> as_unavailable(Result<T> result) {
  if (!result) result.error().kind = Error::Kind::unavailable;
  return result;
}

// Takes the result of work that finishes later. It is called exactly once, on the loop's thread.
template <typename T>
using Reply = std::function<void(Result<T>)>;

}  // namespace interlock

// Returns the error of a failed Result from the enclosing function.
#define TRY(...) INTERLOCK_TRY(INTERLOCK_JOIN(tried_, __COUNTER__), __VA_ARGS__)

// As TRY, and otherwise moves the value into `target`: TRY_SET(auto text, read_file(path, limit));
#define TRY_SET(target, ...) INTERLOCK_TRY_SET(INTERLOCK_JOIN(tried_, __COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): these arguments are declared, not evaluated
#define INTERLOCK_TRY(result, ...)                            \
  do {                                                        \
    const auto result = (__VA_ARGS__);                        \
    if (!result) return ::interlock::Failure(result.error()); \
  } while (false)
#define INTERLOCK_TRY_SET(result, target, ...)              \
  auto result = (__VA_ARGS__);                              \
  if (!result) return ::interlock::Failure(result.error()); \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
#define INTERLOCK_JOIN(a, b) INTERLOCK_PASTE(a, b)
#define INTERLOCK_PASTE(a, b) a##b
