// What tools print, and code holds, after words such as "pass", "token" and "auth" when no secret follows.
#include <utility>

#include "base/text/percent.h"
#include "rules/secrets/randomness.h"
#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

// "com.shop.auth:client-v2:jar:1.4.0" and "registry.example/auth:main-3f9a1c2b", whose pieces are all short.
bool is_coordinates(const Assignment& found) {
  if (found.sign != ":" || found.before.empty() || !contains("/.:", found.before.back())) return false;
  if (found.value.starts_with("sha-")) return true;
  constexpr size_t kShortHashSize = 12;
  for (size_t at = 0; at < found.value.size(); ++at) {
    const size_t begin = std::exchange(at, end_of_run(found.value, at, is_alnum));
    if (at - begin > kShortHashSize) return false;
  }
  // A short commit hash is a tag, and a UUID is not.
  if (is_hash_or_uuid(found.value)) return found.value.size() != 36;
  return contains(found.value, ':') ||
         (std::ranges::none_of(found.value, is_upper) && found.value.find_first_of("-.") != found.value.npos);
}

// "5.0.0-beta.25", "^v0.0.0-20240101-3f9a1c2b7d4e", "2031-04-05T10:20:30Z".
bool is_version_or_date(std::string_view value) {
  if (value.size() >= 10 && value[4] == '-' && value[7] == '-' && end_of_run(value, 0, is_digit) == 4 &&
      end_of_run(value, 5, is_digit) == 7 && end_of_run(value, 8, is_digit) == 10) {
    return true;
  }
  size_t at = end_of_run(value, 0, [](char c) { return contains("^=v", c); });
  for (int dots = 0; dots < 2; ++dots) {
    const size_t end = end_of_run(value, at, is_digit);
    if (end == at || end - at > 4 || !value.substr(end).starts_with('.')) return false;
    at = end + 1;
  }
  return end_of_run(value, at, is_digit) > at;
}

// As debuggers, and Go's "%v", print one.
bool is_pointer(std::string_view value) {
  const auto is_hex = [](char c) { return hex_value(c) >= 0; };
  return value.starts_with("0x") && value.size() <= 18 && end_of_run(value, 2, is_hex) == value.size();
}

// As in a lock file, after the name of a package such as "auth-token".
bool is_digest(std::string_view value) { return value.starts_with("sha") && is_hash_or_uuid(value); }

// Also with a line and a column after it.
bool is_file_name(std::string_view value) {
  constexpr std::string_view kEndings =
      "cpp crt enc gpg hpp html java json jsx key log p12 pem pfx php png svg toml tsx txt xml yaml yml go js py rb rs"
      " sh ts";
  const size_t colon = value.find(':');
  if (value.find_first_not_of("0123456789:", colon) == value.npos) value = value.substr(0, colon);
  const size_t dot = value.rfind('.');
  return dot != value.npos && is_among(value.substr(dot + 1), kEndings);
}

// The token in the address of a README's badge is meant to be published.
bool is_badge(const Assignment& found) { return found.name == "token" && found.before.ends_with(".svg?"); }

bool is_code(const Assignment& found) {
  if (found.quoted) return false;
  // "auth::tests::parses_v2" and "Token::Utf8Str".
  if (found.sign == ":" && found.value.starts_with(':')) return true;
  // Minified code chains them: "e.NO_AUTH=e.V5_END=void 0".
  if (found.sign == "=" && found.before.ends_with('.') && found.value.find('=') < found.value.rfind('.') &&
      contains(found.value, '.')) {
    return true;
  }
  // A variable of the environment is given a value, and never another name.
  if (found.sign == "=" && std::ranges::none_of(found.name, is_lower)) return false;
  return looks_like_name(found.value);
}

}  // namespace

bool is_test_result(const Assignment& found) {
  if (found.name != "PASS" || !found.sign.starts_with(':') || found.quoted) return false;
  if (found.before.ends_with("--- ")) return true;
  const std::string_view near = text_before(found.before, found.before.size(), 120);
  return !contains_any(near, {"USER:", "USERNAME:", "LOGIN:"});
}

bool is_ordinary(const Assignment& assignment) {
  return is_test_result(assignment) || is_coordinates(assignment) || is_version_or_date(assignment.value) ||
         is_pointer(assignment.value) || is_digest(assignment.value) || is_file_name(assignment.value) ||
         is_badge(assignment) || is_code(assignment);
}

}  // namespace interlock::rules
