#include "base/json/json.h"

#include "base/text/text.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {

TEST_CASE("JSON is written with sorted keys and minimal escapes") {
  const Json value = must(Json::parse(R"({ "b": [1, true, null], "a": "x\u00e9\n\u0001\/\"" })"));
  CHECK(value.dump() == R"({"a":"xé\n\u0001/\"","b":[1,true,null]})");
}

TEST_CASE("JSON numbers keep their digits") {
  const std::string text = "[18446744073709551617,9223372036854775808,1.10,1e2,-7,0e309,1.7976931348623157e308]";
  CHECK(must(Json::parse(text)).dump() == text);
  CHECK_FALSE(must(Json::parse("1.9")).is_integer());
}

TEST_CASE("JSON that two parsers might read differently is refused") {
  CHECK(has(refusal(Json::parse(R"({"a":{"b":1,"\u0062":2}})")), "duplicate key"));
  CHECK(has(refusal(Json::parse(std::string_view("{}\0junk", 7))), "NUL"));
  CHECK(has(refusal(Json::parse("\"\xff\"")), "UTF-8"));
  CHECK(has(refusal(Json::parse(R"("\ud800")")), "not valid JSON"));
  for (const char* text : {"", "{} {}", R"("\udc00")", "1e999", "01", "NaN", "[1,]", "[1] // why"}) {
    CAPTURE(text);
    CHECK(has(refusal(Json::parse(text)), "not valid JSON"));
  }
}

TEST_CASE("JSON nesting is bounded") {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(Json::parse(nested(kMaxJsonDepth)).has_value());
  CHECK(has(refusal(Json::parse(nested(kMaxJsonDepth + 1))), "nested"));
  CHECK(has(refusal(Json::parse(nested(100000))), "nested"));
}

TEST_CASE("a JSON error does not quote the input") { CHECK_FALSE(has(refusal(Json::parse("{hunter2")), "hunter2")); }

TEST_CASE("bytes that are not UTF-8 are replaced on the way out") {
  CHECK(Json("a\xff").dump() == "\"a\xef\xbf\xbd\"");
}

TEST_CASE("any bytes come back from JSON as their UTF-8, wherever the special ones fall") {
  Dice dice(1);
  for (int round = 0; round < 3000; ++round) {
    const std::string bytes = dice.jumble(
        12, {"a", "fifteen letters", "\"", "\\", "\n", "\x01", "\x7f", "é", "€", "\xe2\x82", "\xac", "\xff"});
    REQUIRE(must(Json::parse(Json(bytes).dump())).string() == to_utf8(bytes));
  }
}

}  // namespace interlock::test
