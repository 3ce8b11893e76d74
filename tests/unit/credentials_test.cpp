// The pure parts of proxying with secrets.

#include "base/crypto/crypto.h"
#include "base/url/request_path.h"
#include "net/http/http.h"
#include "rules/policy/request_pattern.h"
#include "sandbox/filters/masker.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {
namespace {

using net::MessageReader;
using sandbox::Masker;

std::string masked_in_pieces(const std::string& value, std::string_view text, Dice& dice) {
  Masker masker({value});
  std::string shown;
  while (!text.empty()) {
    const size_t size = 1 + dice.below(std::min<size_t>(text.size(), 90));
    shown += masker.pass(text.substr(0, size));
    text.remove_prefix(size);
  }
  return shown + masker.finish();
}

TEST_CASE("a value is masked however it is escaped and cut, and nothing else is") {
  Dice dice(1);
  for (int round = 0; round < 300; ++round) {
    const std::string value = "k" + dice.text(8 + dice.below(8), "abcXYZ019/+=\"<_- ") + "z";
    std::string spelled;
    for (const char c : value) {
      const int byte = static_cast<uint8_t>(c);
      const Strings ways = {std::string(1, c),          fmt::format("%{:02X}", byte),   fmt::format("%25{:02x}", byte),
                            fmt::format("&#{};", byte), fmt::format("\\u{:04x}", byte), fmt::format("&#x{:X};", byte)};
      spelled += ways[dice.below(ways.size())];
    }
    const std::string before = dice.text(dice.below(500), "k%&\\#;.");
    const std::string after = dice.text(dice.below(500), "k%&\\#;.\n");
    CHECK(masked_in_pieces(value, fmt::format("{}.{}{}", before, spelled, after), dice) ==
          fmt::format("{}.{}{}", before, std::string(spelled.size(), '*'), after));
  }
  CHECK(masked_in_pieces("a%25b\\\\c&amp;", "(a%25b\\\\c&amp;)", dice) == "(*************)");
  CHECK(masked_in_pieces("ann:long-password", "ann, long-password", dice) == "ann, *************");
}

TEST_CASE("masked base64 keeps no bit of a value") {
  Dice dice(2);
  for (int round = 0; round < 200; ++round) {
    const size_t size = 8 + dice.below(9);
    const std::string before = std::string(dice.below(400), '.');
    const std::string after = std::string(dice.below(400), '.');
    const auto shown = [&](std::string_view alphabet) {
      const std::string value = dice.text(size, alphabet);
      return masked_in_pieces(value, to_base64(fmt::format("{}{}{}", before, value, after)), dice);
    };
    CHECK(shown("ABCDEFG0123") == shown("stuvwxyz~?>"));
  }
}

TEST_CASE("how much the masker holds back says nothing of a guess") {
  const auto held = [](const std::string& text) { return text.size() - Masker({"right-value"}).pass(text).size(); };
  CHECK(held("a\nright-v") == held("a\nwrong-v"));
  CHECK(held(std::string(5000, '.') + "right-v") == held(std::string(5000, '.') + "wrong-v"));
  CHECK(held(std::string(5000, '.')) < 200);
  CHECK(held("data: right-v\n") == 0);
}

// The body, then "|" and what is left over; or "refused".
std::string read_in_pieces(std::string_view text, size_t step) {
  const auto reader = MessageReader::of(MessageReader::Kind::request);
  std::string input;
  std::string body;
  bool has_head = false;
  for (size_t at = 0; at < text.size(); at += step) {
    input += text.substr(at, step);
    if (!has_head) {
      const auto head = reader->read_head(input);
      if (!head) return "refused";
      has_head = head->has_value();
    }
    const Result<std::string> more = has_head ? reader->read_body(input) : "";
    if (!more) return "refused";
    body += *more;
  }
  return reader->is_done() ? body + "|" + input : "unfinished";
}

TEST_CASE("a message ends in the same place however it arrives") {
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::pair<std::string, std::string> cases[] = {
      {post + "\r\nnext", "|next"},
      {post + "Content-Length: 2\r\n\r\nabnext", "ab|next"},
      {chunked + "0\r\n\r\nnext", "|next"},
      {chunked + "1;a=\"b\"\r\nx\r\n2\r\nyz\r\n0\r\nA: b\r\n\r\nnext", "xyz|next"},
      {chunked + "1\r\nxy\r\n0\r\n\r\n", "refused"},
      {chunked + "1\nx\r\n0\r\n\r\n", "refused"},
      {chunked + "10000000000000000\r\n", "refused"},
      {post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "refused"},
      {post + "Content-Length: +1\r\n\r\na", "refused"},
      {post + "Transfer-Encoding: identity\r\nContent-Length: 1\r\n\r\na", "refused"},
      {post + "Transfer-Encoding : chunked\r\n\r\n", "refused"},
      {post + "A: b\nContent-Length: 1\r\n\r\na", "refused"}};
  for (const auto& [text, expected] : cases) {
    for (const size_t step : {1, 2, 3, 7, 1000}) CHECK(read_in_pieces(text, step) == expected);
  }
  CHECK(read_in_pieces(post + "A: " + std::string(70'000, 'a'), 9000) == "refused");
  CHECK(read_in_pieces(chunked + std::string(70'000, '0'), 9000) == "refused");
}

TEST_CASE("no jumble of chunks upsets the reader") {
  Dice dice(3);
  const std::string head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (int round = 0; round < 3000; ++round) {
    const std::string text = head + dice.jumble(10, {"0", "1", "\r\n", "\r\n", "\r", "\n", "x", ";a", "=\"", "\"", " ",
                                                     "A:", "0\r\n", "1\r\nx\r\n"});
    const std::string whole = read_in_pieces(text, text.size());
    const std::string piecemeal = read_in_pieces(text, 1);
    INFO(printable(text));
    if (contains(whole, '|') || contains(piecemeal, '|')) CHECK(whole == piecemeal);
  }
}

TEST_CASE("a path that servers read differently is ambiguous") {
  for (const char* path :
       {"/", "/a/b/", "/group%2Fproject", "/a%20b", "/.well-known/x", "/a...b", "/100%25", "/%C3%A9"})
    CHECK_FALSE(ambiguity_in(path));
  for (const char* path :
       {"//a", "/a%2F/b", "/a%2F..%2Fb", "/a;b", "/a%5Cb", "/a%00", "/%252e", "/a%3Fb", "/%C0%AF", "/..%20/"})
    CHECK(ambiguity_in(path));
}

ToolCall request_call(std::string_view method, const std::string& target) {
  Json args = Json::object({{"to", "a.example:443"}, {"method", method}});
  if (!target.empty()) args.set("url", "https://a.example" + target);
  return {"default", std::string(kConnectionTool), args, true};
}

TEST_CASE("doubt about a request makes a rule stricter") {
  rules::RequestPattern pattern;
  REQUIRE((pattern.add_path("/repos/*") && pattern.add_path("!*/keys") && pattern.add_method("get")));
  const auto senses = [&](const ToolCall& call) { return pattern.may_match(call) + pattern.matches(call); };
  CHECK(senses(request_call("GET", "/repos/a?keys")) == 2);
  for (const char* doubtful : {"/REPOS/a", "/repos%2Fa", "/repos/a/keys/", "/repos/a%2Fkeys", "/x;/a"})
    CHECK(senses(request_call("GET", doubtful)) == 1);
  CHECK(senses(request_call("CONNECT", "")) == 1);
  CHECK(senses(request_call("GET", "/repos/a/keys")) == 0);
  CHECK(senses(request_call("PUT", "/repos/a")) == 0);
  CHECK(senses({"default", "fetch", request_call("GET", "/repos/a").args}) == 0);
  for (const char* bad : {"repos", "/a?b", "https://a.example/", "/a//b", "!"}) CHECK_FALSE(pattern.add_path(bad));
  CHECK_FALSE(pattern.add_method("GET, PUT"));
}

TEST_CASE("the only POST that reads is git's fetch") {
  const auto reads = [](const std::string& target, const char* type) {
    ToolCall call = request_call("POST", target);
    call.args.set("content_type", type);
    return rules::only_reads(call);
  };
  const char* fetch = "application/x-git-upload-pack-request";
  CHECK(reads("/a.git/git-upload-pack", fetch));
  CHECK_FALSE(reads("/files/git-upload-pack", "application/json"));
  CHECK_FALSE(reads("/files/git-upload-pack?content=x", fetch));
  CHECK_FALSE(reads("/a.git/git-receive-pack", fetch));
}

}  // namespace
}  // namespace interlock::test
