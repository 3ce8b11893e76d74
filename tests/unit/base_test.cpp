#include "base/crypto/crypto.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/time/time.h"
#include "tests/support/catch.h"

namespace interlock::test {
namespace {

std::string span_of(std::string_view text) {
  const TimeSpan span = must(parse_time(text));
  return format_time(span.first) + " " + format_time(span.last);
}

}  // namespace

TEST_CASE("A written time covers the whole of its last unit, in UTC unless it has a zone") {
  CHECK(span_of("2024-02-29") == "2024-02-29T00:00:00.000Z 2024-02-29T23:59:59.999Z");
  CHECK(span_of("2026-03-01 14:30") == "2026-03-01T14:30:00.000Z 2026-03-01T14:30:59.999Z");
  CHECK(span_of("2026-03-01T00:30:05+01:00") == "2026-02-28T23:30:05.000Z 2026-02-28T23:30:05.999Z");
  CHECK(span_of("2026-03-01T00:00:00.123456-0530") == "2026-03-01T05:30:00.123Z 2026-03-01T05:30:00.123Z");
}

TEST_CASE("A time that does not exist, or is only partly one, is refused") {
  for (const char* text : {"", "today", "2026-02-29", "2026-00-10", "2026-03-00", "2026-3-1", "2026-03-01T24:00",
                           "2026-03-01T10", "2026-03-01T10:00 CET"}) {
    CHECK(has(refusal(parse_time(text)), "is not a time"));
  }
}

TEST_CASE("Printable text keeps letters and shows all that a terminal would obey or hide") {
  CHECK(printable("naïve 日本") == "naïve 日本");
  CHECK(printable("a\x1b[2J\r\n") == R"(a\u{1b}[2J\u{d}\n)");
  CHECK(printable("\xc2\x9b\xe2\x80\x8b\xff") == R"(\u{9b}\u{200b}\xff)");
}

TEST_CASE("UTF-8 is valid only in its shortest form, whole, and without surrogates") {
  CHECK(is_utf8("aé日\xf4\x8f\xbf\xbf"));
  for (const char* bytes : {"\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe6\x97", "\x80"}) {
    CHECK_FALSE(is_utf8(bytes));
    CHECK(is_utf8(to_utf8(bytes)));
  }
  CHECK(shorten("日本", 4) == "日…");
}

TEST_CASE("Counts and base64 have one spelling each") {
  CHECK(parse_count("18446744073709551615").value() == UINT64_MAX);
  for (const char* text : {"", "01", "+1", "-1", "1 ", "18446744073709551616"})
    CHECK_FALSE(parse_count(text).has_value());
  CHECK(from_base64("YQ==").value() == "a");
  for (const char* text : {"YQ", "YR==", "YQ==\n", "-_-_", "YWé"}) CHECK_FALSE(from_base64(text).has_value());
}

TEST_CASE("A path is within a folder by whole names, and never climbs above the root") {
  CHECK(is_within("/a/b", "/a"));
  CHECK_FALSE(is_within("/ab", "/a"));
  CHECK_FALSE(is_within("/a", ""));
  CHECK(normal_path("/../a//./b/../c/") == "/a/c");
}

}  // namespace interlock::test
