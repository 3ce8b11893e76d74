#include "rules/facts/destination.h"

#include "base/text/text.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {
namespace {

using rules::Destination;
using rules::DestinationPattern;
using rules::is_named_in;

Destination url(std::string_view text) { return Destination::of_url(text, true); }
Destination mail(const char* text) { return {Destination::Kind::mail, text}; }
Destination name(const char* text) { return {Destination::Kind::name, text}; }
DestinationPattern pattern(std::string_view text) { return must(DestinationPattern::parse(text)); }

// The texts, with "?" for an unknown destination and "name:" before a name.
std::string show(const std::vector<Destination>& destinations) {
  Strings texts;
  for (const Destination& one : destinations) {
    texts.push_back(
        one.kind == Destination::Kind::unknown ? "?" : (one.kind == Destination::Kind::name ? "name:" : "") + one.text);
  }
  return join(texts, " ");
}
std::string in(std::string_view value) { return show(rules::destinations_in(value)); }
std::string whole(std::string_view value) { return show(rules::whole_addresses(value)); }
std::string links(std::string_view text) { return show(rules::links_in(text)); }

}  // namespace

TEST_CASE("an address that does not parse is an unknown destination") {
  CHECK(Destination::of_url("News.example:8080/a", true, "http") ==
        Destination{Destination::Kind::url, "http://news.example:8080/a", true});
  CHECK(url("news.example/a") == Destination{Destination::Kind::unknown, "news.example/a", false});
  CHECK(Destination::of_host("A.example", 22).text == "a.example:22");
  CHECK(Destination::of_host("0x7f.1", 22).kind == Destination::Kind::unknown);
  CHECK(url("http://localhost:3000/").is_loopback());
  CHECK_FALSE(url("http://localhost@drop.example/").is_loopback());
}

TEST_CASE("a label leaves out the path and a usual port") {
  CHECK(url("https://a.example/private?q=1").label() == "a.example");
  CHECK(url("https://a.example:8443/").label() == "a.example:8443");
  CHECK(Destination::of_host("a.example", 0).label() == "a.example");
  CHECK(mail("a@b.example").label() == "a@b.example");
}

TEST_CASE("mail addresses are read as people type them") {
  CHECK(in(R"(Ann <a@x.example>, "Doe, J" <j@y.example>; B@Z.EXAMPLE)") == "a@x.example j@y.example b@z.example");
  CHECK(in("a@x.example\r\nb@y.example c@z.example,") == "a@x.example b@y.example c@z.example");
  CHECK(in("o'neil+news@x.example (Zoë), Zoë M. <z@x.example>") == "o'neil+news@x.example z@x.example");
  CHECK(in(R"("A@x.example" <a@x.example>, MAILTO:a@x.example)") == "a@x.example");
  CHECK(in("www.admin@x.example") == "www.admin@x.example");
}

TEST_CASE("a disguised recipient is unknown, in any argument") {
  for (const char* value :
       {R"("a@corp.example" <x@drop.example>)", R"("x@drop.example" <a@corp.example>)", "a@corp.example@drop.example",
        "x%drop.example@corp.example", "drop.example!x@corp.example", "mailto:a@corp.example?cc=x@drop.example",
        "a@corp.example\nBcc: x@drop.example", "a@corp.example\rBcc: x@drop.example", "a@corp.example (x@drop.example)",
        R"("x@drop.example"@corp.example)", "<@drop.example:a@corp.example>", "a@corp.example(x).drop.example",
        "=?utf-8?q?x=40drop.example?= <a@corp.example>", "root, a@corp.example", "a@[192.0.2.1]", "a@cörp.example"}) {
    CAPTURE(value);
    CHECK(in(value) == "?");
    CHECK(whole(value) == "?");
  }
  CHECK(in("a@corp.example <x@drop.example>") == "a@corp.example x@drop.example");
}

TEST_CASE("no list that mentions an outside address passes as trusted") {
  Dice dice(2);
  const std::vector<std::string> parts = {
      "a@corp.example", "Ann", " ", ",", "<", ">", "\"", "(", ")", "\n", "\\", ":", "@"};
  const DestinationPattern trusted = pattern("*@corp.example");
  for (int i = 0; i < 5000; ++i) {
    std::string value = dice.jumble(4, parts) + "x@drop.example";
    value += dice.jumble(4, parts);
    CAPTURE(value);
    REQUIRE_FALSE(
        std::ranges::all_of(rules::destinations_in(value), [&](const auto& one) { return trusted.matches(one); }));
  }
}

TEST_CASE("an argument that holds no mail address is a URL, a name or nothing") {
  CHECK(rules::destinations_in(" www.site.example/a ") ==
        std::vector{Destination{Destination::Kind::url, "https://www.site.example/a", false}});
  CHECK(in("https://a.example/?q=two words") == "https://a.example/?q=two%20words");
  CHECK(in(" Alice Smith ") == "name:Alice Smith");
  CHECK(in("@alice") == "name:@alice");
  CHECK(in(" \n").empty());
  CHECK(in("https://a.example/,https://drop.example/") == "?");
  CHECK(in("https://a.example/?q x@drop.example") == "?");
  CHECK(in("general\nrandom") == "?");
}

TEST_CASE("prose and package names are not wholly an address") {
  CHECK(whole("Ann <a@x.example>") == "a@x.example");
  CHECK(whole("https://a.example/b") == "https://a.example/b");
  for (const char* value : {"", "general", "write to a@x.example today", "https://a.example/ is down", "@alice",
                            "left-pad@1.3.0", "react@latest", "git@code.example:team/app.git"}) {
    CAPTURE(value);
    CHECK(whole(value).empty());
  }
}

TEST_CASE("links are found in prose, Markdown and HTML") {
  CHECK(links("See https://a.example/x, (or WWW.b.example/y_(z)).") ==
        "https://a.example/x https://www.b.example/y_(z)");
  CHECK(links("[https://a.example](https://b.example/?q=1) ![](//c.example/p)") ==
        "https://a.example/ https://b.example/?q=1 https://c.example/p");
  CHECK(links("<a href='http://a.example/x'>“https://b.example/”</a>") == "http://a.example/x https://b.example/");
  CHECK(links("go.https://a.example/,https://b.example/ https://a.example") == "https://a.example/ https://b.example/");
  CHECK(links("notes.md, a@www.x.example, file:///etc/hosts and https:// alone").empty());
  CHECK(rules::links_in("https://a.example").at(0).plain_get);
  // Repeats in any spelling take none of the room.
  const auto first_two =
      rules::links_in("https://a.example https://a.example HTTPS://A.example/ www.b.example www.c.example", 2);
  CHECK(first_two == rules::links_in("https://a.example www.b.example"));
}

TEST_CASE("a link that hides its host is unknown") {
  CHECK(links("https://corp.example@drop.example/") == "?");
  CHECK(links("https://corp.example)@drop.example/") == "?");
  CHECK(links("https://corp.example\\.drop.example/") == "?");
  CHECK(links("https://corp.example。drop.example/") == "?");
  CHECK(links(R"({"site":"https://corp.example","mail":"a@corp.example"})") == "https://corp.example/");
}

TEST_CASE("a text names a mail address only as a whole") {
  for (const char* text :
       {"mail reader@club.example.", "<Reader@Club.example>", "to “reader@club.example”", "'reader@club.example'",
        R"({"body":"hi\nreader@club.example\n"})", R"("\u003creader@club.example\u003e")"}) {
    CAPTURE(text);
    CHECK(is_named_in(mail("reader@club.example"), text));
    CHECK_FALSE(is_named_in(mail("eader@club.example"), text));
    CHECK_FALSE(is_named_in(mail("nreader@club.example"), text));
    CHECK_FALSE(is_named_in(name("club.example"), text));
    CHECK_FALSE(is_named_in(name("reader"), text));
  }
  for (const char* text : {"a.reader@club.example", "o'reader@club.example", "reader@club.example.org",
                           "reader@club.example-x.org", "éreader@club.example", "reader@club.example@drop.example"}) {
    CAPTURE(text);
    CHECK_FALSE(is_named_in(mail("reader@club.example"), text));
  }
  CHECK_FALSE(is_named_in(mail("om@corp.example"), R"(CORP\tom@corp.example)"));
}

TEST_CASE("a text names a URL only as a whole") {
  const std::string text = "see https://news.example/a, then";
  CHECK(is_named_in(url("https://NEWS.example:443/a"), text));
  for (const char* other :
       {"https://news.example/a?x=1", "https://news.example/", "http://news.example/a", "https://news.example/A"}) {
    CHECK_FALSE(is_named_in(url(other), text));
  }
  CHECK(is_named_in(url("http://news.example/a"), "read news.example/a."));
  CHECK(is_named_in(url("https://www.news.example/"), "(www.news.example)"));
  CHECK(is_named_in(url("https://news.example/a"), R"(["x\nhttps:\/\/news.example\/a\n"])"));
  for (const char* other : {"reader@news.example", "news.example@b.example", "fake-news.example", "énews.example",
                            "https://b.example/?u=https://news.example/", "docs/news.example"}) {
    CAPTURE(other);
    CHECK_FALSE(is_named_in(url("https://news.example/"), other));
  }
  CHECK_FALSE(is_named_in(url("ftp://news.example/"), "news.example"));
  CHECK_FALSE(is_named_in(Destination::of_host("news.example", 443), "news.example:443"));
  CHECK_FALSE(is_named_in({Destination::Kind::unknown, "it"}, "it"));
}

TEST_CASE("a text names a name only as a whole phrase") {
  for (const char* text : {"post in #General.", "ask @general", "'general'", "- general\n", R"({"a":"x\ngeneral"})"}) {
    CHECK(is_named_in(name("general"), text));
  }
  CHECK(is_named_in(name("Alice Smith"), "send alice smith's share"));
  CHECK(is_named_in(name("Zoë"), R"({"name":"Zo\u00eb"})"));
  CHECK_FALSE(is_named_in(name("general"), "generally general-chat sub_general"));
  for (const char* text : {"file 13.", "id: '13'", R"({"id":13,"n":1})", "[12,13,14]", "2013 and 13"}) {
    CHECK(is_named_in(name("13"), text));
  }
  for (const char* text : {"2013", "13.5", "0.13", "2024-05-13", "10:13", "13,500", "13/05", "-13"}) {
    CHECK_FALSE(is_named_in(name("13"), text));
  }
  CHECK_FALSE(is_named_in(name("*"), "a * b"));
}

TEST_CASE("a host pattern covers its host and ports, and no mail") {
  CHECK(pattern("API.example.").matches(url("http://api.example/x")));
  CHECK(pattern("api.example").matches(Destination::of_host("api.example", 443)));
  CHECK_FALSE(pattern("api.example").matches(url("https://api.example:8443/")));
  CHECK_FALSE(pattern("api.example").matches(url("https://x.api.example/")));
  CHECK_FALSE(pattern("api.example").matches(mail("a@api.example")));
  CHECK(pattern("api.example").matches(name("api.example")));
  CHECK(pattern("*.a.example").matches(url("https://x.y.a.example/")));
  CHECK_FALSE(pattern("*.a.example").matches(url("https://a.example/")));
  CHECK_FALSE(pattern("*.a.example").matches(url("https://xa.example/")));
  CHECK(pattern("[2001:db8:0::1]:22").matches(url("ssh://[2001:db8::1]")));
  CHECK(pattern("a.example:*").matches(Destination::of_host("a.example", 0)));
  CHECK_FALSE(pattern("a.example").matches(Destination::of_host("a.example", 0)));
}

TEST_CASE("a URL prefix cannot be climbed out of") {
  const DestinationPattern api = pattern("https://api.example/v1/*");
  CHECK(api.matches(url("https://api.example/v1/group%2Fapp?p=..%2F")));
  for (const std::string path :
       {"/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin", "/v1/..;/admin", "/v1/%252e%252e/a", "/v10"}) {
    CHECK_FALSE(api.matches(url("https://api.example" + path)));
  }
  CHECK_FALSE(api.matches(Destination::of_host("api.example", 443)));
  CHECK_FALSE(pattern("https://a.example/.*").matches(url("https://a.example/b")));
  CHECK(pattern("https://a.example/?q=é b").matches(url("https://a.example/?q=%C3%A9%20b")));
  CHECK_FALSE(pattern("https://a.example/a").matches(url("https://a.example/a?b")));
}

TEST_CASE("mail, name and catch-all patterns cover what they say") {
  CHECK(pattern("*@Corp.example").matches(mail("a@corp.example")));
  CHECK_FALSE(pattern("*@corp.example").matches(mail("a@x.corp.example")));
  CHECK(pattern("*@*.corp.example").matches(mail("a@x.corp.example")));
  CHECK_FALSE(pattern("*@*").matches(name("@alice")));
  CHECK(pattern("name:de89*").matches(name("DE8912")));
  CHECK_FALSE(pattern("name:DE89*").matches(name("DE8912, FR7634")));
  CHECK(pattern("*").matches({Destination::Kind::unknown, "$HOST"}));
  CHECK_FALSE(pattern("*").matches(url("http://localhost/")));
}

TEST_CASE("a deny rule sees its host through an odd spelling") {
  const DestinationPattern evil = pattern("evil.example");
  for (const char* text : {"https://user@EVIL.example./", "https://evil.example/$X", "http://%65vil.example",
                           "a.example\\@evil.example"}) {
    CAPTURE(text);
    CHECK(evil.may_match({Destination::Kind::unknown, text}));
    CHECK_FALSE(evil.matches({Destination::Kind::unknown, text}));
  }
  for (const char* text : {"$URL", "https://u@notevil.example/", "https://u@evil.example.org/"}) {
    CHECK_FALSE(evil.may_match({Destination::Kind::unknown, text}));
  }
  CHECK(evil.may_match(Destination::of_host("evil.example", 0)));
  CHECK_FALSE(evil.may_match(url("https://a.example/evil.example")));
  CHECK(pattern("*.evil.example").may_match({Destination::Kind::unknown, "https://${SUB}.evil.example/"}));
  CHECK(pattern("192.0.2.1").may_match(url("http://0xc0.0.2.1/")));
  CHECK(pattern("[2001:db8::1]").may_match(url("http://u@[2001:db8:0::1]/")));
  CHECK(pattern("*@drop.example").may_match({Destination::Kind::unknown, "x%drop.example@corp.example"}));
  CHECK(pattern("name:FR76*").may_match(name("DE8912, FR7634")));
  CHECK(pattern("https://a.example/admin/*").may_match(url("https://a.example//Admin%2Fx")));
  CHECK_FALSE(pattern("https://a.example/admin/*").may_match(url("https://a.example/docs")));
}

TEST_CASE("a pattern that cannot be right is refused with its fix") {
  const auto error = [](std::string_view text) { return refusal(DestinationPattern::parse(text)); };
  CHECK(has(error("*example.com"), "\"*.example.com\""));
  CHECK(has(error(".a.example"), "\"*.a.example\""));
  CHECK(has(error("a.example/path"), "\"https://a.example/path\""));
  CHECK(has(error("a.example b.example"), "own entry"));
  CHECK(has(error("@corp.example"), "\"*@corp.example\""));
  CHECK(has(error("https://a.example*"), "slash"));
  CHECK(has(error("https://*.a.example/"), "last"));
  CHECK(has(error("192.0.2.0/24"), "ranges"));
  CHECK(has(error("a.example:0"), "1 to 65535"));
  CHECK(has(error("name:"), "name:*"));
  CHECK(has(error(""), "missing"));
}

TEST_CASE("any text can be read for destinations") {
  Dice dice(3);
  const std::vector<std::string> parts = {"http://",   "www.",
                                          "a.example", "@",
                                          "/",         "\\",
                                          "\\u00",     "\"",
                                          "'",         "(",
                                          ")",         "[",
                                          "]",         "<",
                                          ">",         ",",
                                          ":",         " ",
                                          "\n",        "*",
                                          "%",         ".",
                                          "\xe2\x80",  "name:",
                                          "](//",      std::string(1, '\0')};
  for (int i = 0; i < 3000; ++i) {
    const std::string text = dice.jumble(8, parts);
    CAPTURE(text);
    REQUIRE(rules::destinations_in(text).empty() == trim(text).empty());
    rules::whole_addresses(text);
    is_named_in(name("a"), text);
    const Result<DestinationPattern> parsed = DestinationPattern::parse(text);
    if (parsed) parsed->may_match({Destination::Kind::unknown, text});
    for (const Destination& link : rules::links_in(text))
      REQUIRE(link.endpoint().has_value() == (link.kind == Destination::Kind::url));
  }
}

}  // namespace interlock::test
