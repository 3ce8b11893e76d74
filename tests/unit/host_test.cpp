#include "base/url/host.h"

#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {
namespace {

std::string host(std::string_view text) { return must(Host::parse(text)).text(); }
std::string normal_url(std::string_view text) { return must(Url::parse(text)).text(); }
std::string target(const std::string& text) { return must(Url::parse("https://a.example" + text)).target; }

}  // namespace

TEST_CASE("a host has one spelling") {
  CHECK(host("News.EXAMPLE.") == "news.example");
  CHECK(host("_dmarc.3com.example") == "_dmarc.3com.example");
  CHECK(host("192.0.2.1") == "192.0.2.1");
  CHECK(host("2001:DB8:0:0::1") == "[2001:db8::1]");
  CHECK(host("[::ffff:c000:201]") == "192.0.2.1");
  CHECK(must(Host::parse("::ffff:192.0.2.1")) == must(Host::parse("192.0.2.1")));
  CHECK_FALSE(must(Host::parse("news.example")).address());
}

TEST_CASE("a host that programs might read differently is refused") {
  for (const char* text : {"",
                           ".",
                           "a..example",
                           "a.example..",
                           "a b.example",
                           "a%2eexample",
                           "a\\b",
                           "u@a.example",
                           "bücher.example",
                           "a.example\n",
                           "-oProxy",
                           "0x7f.1",
                           "0X7F000001",
                           "2130706433",
                           "010.0.0.1",
                           "127.1",
                           "1.2.3.256",
                           "1.2.3.4.",
                           "1.2.3.4.5",
                           "a.example.1",
                           "a.0x",
                           "fe80::1%eth0",
                           "[::1",
                           "[192.0.2.1]",
                           "::ffff:010.0.0.1"}) {
    CAPTURE(text);
    CHECK_FALSE(Host::parse(text).has_value());
  }
  CHECK_FALSE(Host::parse(std::string_view("::1\0:2", 6)).has_value());
  CHECK(Host::parse(std::string(63, 'a') + ".example").has_value());
  CHECK(has(refusal(Host::parse(std::string(64, 'a') + ".example")), "63"));
}

TEST_CASE("loopback is known in each of its spellings") {
  for (const char* text : {"LocalHost.", "127.9.9.9", "::1", "0.0.0.0", "[::]", "::ffff:127.0.0.1"}) {
    CHECK(must(Host::parse(text)).is_loopback());
  }
  for (const char* text : {"localhost.example", "127.0.0.1.example", "128.0.0.1", "::2"}) {
    CHECK_FALSE(must(Host::parse(text)).is_loopback());
  }
}

TEST_CASE("an endpoint needs a plain port or a default") {
  CHECK(must(Endpoint::parse("A.example:0")).text() == "a.example:0");
  CHECK(must(Endpoint::parse("[::1]:65535")).text() == "[::1]:65535");
  CHECK(must(Endpoint::parse("2001:db8::1:22", 443)).text() == "[2001:db8::1:22]:443");
  CHECK(has(refusal(Endpoint::parse("a.example")), "a.example:PORT"));
  for (const char* text : {"a.example:", "a.example:65536", "a.example:080", "a.example:+80", ":80", "[::1]80"}) {
    CHECK_FALSE(Endpoint::parse(text, 80).has_value());
  }
}

TEST_CASE("a URL has one spelling") {
  CHECK(normal_url("HTTPS://News.Example.:443#top") == "https://news.example/");
  CHECK(normal_url("http://a.example:443?q") == "http://a.example:443/?q");
  CHECK(normal_url("odd://[::1]/A") == "odd://[::1]/A");
  CHECK(must(Url::parse("ssh://a.example")).endpoint.port == 22);
  CHECK(target("/%7e%41?q=café au lait") == target("/~A?q=caf%c3%A9%20au%20lait"));
  CHECK(target("/?u=a:b@c,[d]?") == target("/?u=a%3Ab%40c%2C%5Bd%5D%3F"));
  CHECK(target("/100%") == "/100%25");
}

TEST_CASE("an escaped delimiter stays distinct from the delimiter") {
  CHECK(target("/a%2fb%3f?c%26d%3de%2b%23") == "/a%2Fb%3F?c%26d%3De%2B%23");
  CHECK(target("/a/b?c&d=e+") == "/a/b?c&d=e+");
}

TEST_CASE("dot segments are resolved in the path, escaped or not") {
  CHECK(target("/v1/../admin") == "/admin");
  CHECK(target("/v1/%2e%2E/./admin/x/..") == "/admin/");
  CHECK(target("/../..") == "/");
  CHECK(target("/a//b/...?p=/../c") == "/a//b/...?p=/../c");
}

TEST_CASE("a URL that programs might read differently is refused") {
  for (const char* text : {"a.example/x", "http:/a.example", "http:///a.example", "http://a.example\\@b.example/",
                           "http://a.example/\\..", "http://u@a.example", "http://a.example:/", "http://a.example:0/",
                           "http://::1/", "http://a.example/.\t./b", "http://a.example/v1//../b", " http://a.example",
                           "http://a.example/v1/.. ", "http://0x7f.1/", "http://%61.example/"}) {
    CAPTURE(text);
    CHECK_FALSE(Url::parse(text).has_value());
  }
  CHECK_FALSE(has(refusal(Url::parse("http://ann:hunter2@a.example/")), "hunter2"));
}

TEST_CASE("any URL that parses reads the same from its own text") {
  Dice dice(1);
  for (int i = 0; i < 3000; ++i) {
    const std::string text =
        "http://a" + dice.jumble(10, {"/", "/", ".", "..", "%2e", "%", "2", "F", "?", "#", ":", " ", "é"});
    const Result<Url> parsed = Url::parse(text);
    if (!parsed) continue;
    CAPTURE(text);
    REQUIRE(must(Url::parse(parsed->text())) == *parsed);
    REQUIRE_FALSE(has(parsed->target.substr(0, parsed->target.find('?')) + "/", "/../"));
  }
}

}  // namespace interlock::test
