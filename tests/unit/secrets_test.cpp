// Every secret here is drawn or assembled at run time, so that no scanner finds one in this file.
#include "base/crypto/crypto.h"
#include "rules/secrets/detect.h"
#include "rules/secrets/fingerprint.h"
#include "tests/support/catch.h"
#include "tests/support/dice.h"

namespace interlock::test {
namespace {

using rules::find_secrets;
using rules::KnownSecrets;
using rules::Secret;

constexpr std::string_view kAlnum = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
constexpr std::string_view kHex = "0123456789abcdef";
constexpr std::string_view kDigits = "0123456789";

std::string drawn(size_t size, std::string_view alphabet = kAlnum) { return Dice(size).text(size, alphabet); }
std::string masked(const std::string& text) { return rules::mask(text, find_secrets(text)); }
std::string shop_token() { return std::string("made-up-") + "7f3k9q2m8" + "x4c6z1b5n"; }

std::string wrapped(const std::string& text, size_t width, std::string_view newline) {
  Strings lines;
  for (size_t at = 0; at < text.size(); at += width) lines.push_back(text.substr(at, width));
  return join(lines, newline);
}

std::string key_block(const std::string& type, const std::string& newline) {
  const std::string label = type + "PRIVATE" + " KEY-----";
  return "-----BEGIN " + label + newline + wrapped(drawn(330), 64, newline) + "==" + newline + "-----END " + label;
}

std::string with_check_digit(const std::string& digits) {
  int sum = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    const int value = digits[digits.size() - 1 - i] - '0';
    sum += i % 2 == 0 ? "0246813579"[value] - '0' : value;
  }
  return digits + std::to_string((10 - sum % 10) % 10);
}
std::string card() { return with_check_digit("4" + drawn(14, kDigits)); }

std::string german_iban() {
  const std::string account = drawn(18, kDigits);
  int rest = 0;
  for (const char c : account + "131400") rest = (rest * 10 + c - '0') % 97;
  return fmt::format("DE{:02}{}", 98 - rest, account);
}

std::string url_encoded(std::string_view text, size_t every) {
  std::string encoded;
  for (size_t i = 0; i < text.size(); ++i) {
    encoded += i % every == 0 || !is_alnum(text[i]) ? "%" + to_hex(text.substr(i, 1)) : std::string(1, text[i]);
  }
  return encoded;
}

SecretKey key(char fill = 'k') { return *SecretKey::from(std::string(32, fill)); }

Strings prints_of(const std::string& text) {
  Strings prints;
  for (const Secret& secret : find_secrets(text)) {
    for (const std::string& print : rules::fingerprints_of(key(), text, secret)) prints.push_back(print);
  }
  return prints;
}

}  // namespace

TEST_CASE("a token is known by its prefix") {
  const std::pair<std::string, std::string> tokens[] = {
      {"AWS access key", "AKIA" + drawn(16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")},
      {"GitHub token", "ghp_" + drawn(36)},
      {"GitHub token", "github_pat_" + drawn(22) + "_" + drawn(59)},
      {"GitLab token", "glpat-" + drawn(20)},
      {"Slack token", "xoxb-" + drawn(12, kDigits) + "-" + drawn(13, kDigits) + "-" + drawn(24)},
      {"Stripe key", "sk_live_" + drawn(24)},
      {"Google API key", "AIza" + drawn(35)},
      {"OpenAI key", "sk-proj-" + drawn(120)},
      {"Anthropic key", "sk-ant-api03-" + drawn(95)},
      {"API key", "sk-" + drawn(48)},
      {"Hugging Face token", "hf_" + drawn(34, kAlnum.substr(0, 52))},
      {"npm token", "npm_" + drawn(36)},
      {"PyPI token", "pypi-Ag" + drawn(150)},
      {"SendGrid key", "SG." + drawn(22) + "." + drawn(43)},
      {"Twilio key", "SK" + drawn(32, kHex)},
      {"DigitalOcean token", "dop_v1_" + drawn(64, kHex)},
      {"Vault token", "hvs." + drawn(90)},
      {"age key", "AGE-SECRET-KEY-1" + drawn(58, "ACDEFGHJKLMNPQRSTUVWXYZ023456789")},
      {"JSON web token", "eyJ" + drawn(20) + ".eyJ" + drawn(50) + "." + drawn(43)}};
  for (const auto& [kind, token] : tokens) {
    CAPTURE(token);
    CHECK(masked("use " + token + ".") == "use [masked " + kind + "].");
    CHECK(masked("\xff\\n" + token) == "\xff\\n[masked " + kind + "]");
    CHECK(masked("MY_TOKEN=" + token) == "MY_TOKEN=[masked " + kind + "]");
    CHECK(find_secrets("a" + token).empty());
    CHECK(find_secrets(token.substr(0, 18)).empty());
  }
  CHECK(includes(find_secrets(tokens[1].second).at(0).issuers, "github.com"));
}

TEST_CASE("nearly every random token is found") {
  Dice dice(4);
  int missed = 0;
  for (int i = 0; i < 500; ++i) {
    for (const std::string& text : {"glpat-" + dice.text(20, kAlnum), "hf_" + dice.text(34, kAlnum.substr(0, 52)),
                                    "API_KEY=" + dice.text(32, kHex), "APP_SECRET=" + dice.text(32, kAlnum)}) {
      missed += find_secrets(text).empty() ? 1 : 0;
    }
  }
  CHECK(missed <= 4);
}

TEST_CASE("a random value is a secret after a name that says so") {
  CHECK(masked("SHOP_TOKEN=" + shop_token() + "\n") == "SHOP_TOKEN=[masked secret value]\n");
  const std::pair<std::string, std::string> places[] = {{R"({"api_key": ")", "\"}"},
                                                        {R"({\"clientSecret\":\")", "\\\""},
                                                        {"db:\n  password: ", "\n"},
                                                        {"secret => '", "'"},
                                                        {"login --token ", " -v"},
                                                        {"?access_token=", "&page=2"},
                                                        {"AccountKey=", ";Suffix=x"},
                                                        {"<password>", "</password>"},
                                                        {"Authorization: Basic ", "\r\n"},
                                                        {"-H 'X: Bearer ", "'"},
                                                        {"postgres://app:", "@db.example/"},
                                                        {R"("key":"https://a.example/?token=)", "\""},
                                                        {"curl -u ann:", " -v"},
                                                        {"curl --user='ann@shop.example:", "'"}};
  for (const auto& [before, after] : places) {
    const std::string text = fmt::format("{}{}{}", before, drawn(30), after);
    CAPTURE(text);
    const std::vector<Secret> secrets = find_secrets(text);
    REQUIRE(secrets.size() == 1);
    CHECK(secrets[0].begin == before.size());
    CHECK(secrets[0].end == before.size() + 30);
  }
}

TEST_CASE("cursors, hashes, samples and code are not secrets") {
  const std::string uuid = drawn(8, kHex) + "-1f2e-4c3b-9a7d-" + drawn(12, kHex);
  const Strings texts = {"next_page_token=" + drawn(40),
                         R"("NextToken": ")" + drawn(40),
                         "continuationToken: " + drawn(40),
                         "cursor=eyJ" + drawn(40),
                         "commit " + drawn(40, kHex),
                         "token: " + uuid,
                         "key: " + drawn(32),
                         "CACHE_KEY=" + drawn(32),
                         "public_key=" + drawn(44),
                         R"("integrity": "sha512-)" + drawn(86) + "==\"",
                         std::string("AKIA") + "IOSFODNN7EXAMPLE",
                         "ghp_" + std::string(36, 'x'),
                         "STRIPE_SECRET=sk_test_" + drawn(24),
                         "API_KEY=your-key-here",
                         "TOKEN=${SHOP_TOKEN}",
                         "password: changeme",
                         "token = get_token()",
                         "secret = settings.OAUTH2_CLIENT_SECRET_V2",
                         "api_key = base64ToUtf8Array2(x)",
                         "postgres://postgres:postgres@localhost/db",
                         "https://a.example:8443/a@b",
                         "PWD=/tmp/" + drawn(20),
                         "Authorization: Bearer $TOKEN",
                         "curl -u ann:$PASSWORD",
                         "docker run -u builder:developers",
                         "scan -u https://a.example/" + drawn(20),
                         "sk-learn-is-a-library-for-machine-learning"};
  for (const std::string& text : texts) CHECK(masked(text) == text);
}

TEST_CASE("what test runners, build tools and installers print is no secret") {
  const std::string odd = "TestX86ifAVX512hasAVX2/i8_u16_f32";  // no name could look more random
  const std::string hash = drawn(12, kHex);
  REQUIRE(find_secrets("password: " + odd).size() == 1);
  const Strings texts = {"--- PASS: TestGetGitDirInPath_NotARepo (0.00s)",
                         "USER: ann\n    --- PASS: " + odd + " (0.00s)",
                         R"({"Action":"output","Output":"--- PASS: )" + odd + R"( (0.00s)\n"})",
                         "make  check-TESTS\nPASS: " + odd,
                         "Running pass: LoopSimplifyCFGPassForX86V2Isa",
                         "test auth::parses_v2_b64_of_u8_u16_i32 ... ok",
                         "found Token::U8U16I32F64Lit_v2",
                         "[INFO] +- com.shop.auth:k8s-s3-ec2-v2:jar:2.20.162-rc1:compile",
                         "naming to registry.example/shop/user-token:main-" + hash,
                         "registry.example/shop/reset-password:" + hash,
                         "registry.example/auth:sha-" + drawn(40, kHex),
                         "uses: docker://node:20-alpine3.19@sha256:" + drawn(64, kHex),
                         R"("registry-auth-token": "^0.0.0-canary-)" + hash + "\"",
                         R"("auth-token": "sha512-)" + drawn(86),
                         "tests/test_a.py::TestAccessToken::test_u8_i16_f32_b64_v2 PASSED",
                         "google-auth==2.23.0.dev4+g" + hash,
                         "#3 login (password=0x55d0c3a4b2c0) at login.c:7",
                         "refresh_token: 2031-04-05T10:20:30Z-" + hash,
                         "API_KEY=testdata/" + hash + ".json",
                         "git grep -u HEAD:src/" + hash + ".go:12:7",
                         "GET http://localhost:3000?to=ann2031@shop.test"};
  for (const std::string& text : texts) CHECK(masked(text) == text);
  CHECK(rules::find_secrets_in_credentials("--- PASS: TestReadsTheDatabase (0.00s)").empty());
}

TEST_CASE("names in code and samples in manuals are no secrets") {
  const Strings texts = {"password = getGitDirInPath_NotARepo\n",
                         "login(password=toHexStringOfMinLength)",
                         "{ apiKey: getTextOfJSDocComment }",
                         "e.NO_AUTH=e.V5_X2_END=e.V4_U8_B64=e.S3_K8S_EC2=void 0",
                         "![](https://badges.example/a.svg?token=" + drawn(40) + ")",
                         "dotenv://:key_1234@vault.test",
                         "token: eyJ" + drawn(20) + ".eyJzb21lIjoicGF5bG9hZCJ9." + drawn(43),
                         "6011" + std::string(11, '1') + "7"};
  for (const std::string& text : texts) CHECK(masked(text) == text);
}

TEST_CASE("a secret is still found where ordinary text could stand") {
  const std::string uuid = drawn(8, kHex) + "-1f2e-4c3b-9a7d-" + drawn(12, kHex);
  const Strings texts = {"PASS=" + drawn(20),
                         "DB_PASS: " + drawn(20),
                         "  pass: " + drawn(20),
                         "PASS: \"" + drawn(20) + "\"",
                         "USER: ann\nPASS: " + drawn(20),
                         "config/api_token:" + drawn(40, kHex),
                         "config/api_token:" + uuid,
                         "db.password:" + std::string("x9k2m7") + "q4w1z8",
                         "DB_PASSWORD=getGitDirInPath" + std::string("_NotARepo"),
                         "PRIVATE_KEY=0x" + drawn(64, kHex),
                         "https://a.example/a.png?token=" + drawn(40),
                         "redis://:" + drawn(20) + "@cache.test"};
  for (const std::string& text : texts) {
    CAPTURE(text);
    CHECK(find_secrets(text).size() == 1);
  }
}

TEST_CASE("a private key is found whole, however its lines are broken") {
  for (const char* type : {"", "RSA ", "OPENSSH "}) {
    for (const char* newline : {"\n", "\r\n", "\\n", " ", "\n    12\t", "\" +\n  \""}) {
      CHECK(masked("a " + key_block(type, newline) + " b") == "a [masked private key] b");
    }
  }
  const std::string block = key_block("EC ", "\n");
  CHECK(masked(block.substr(0, 130)) == "[masked private key]");
  CHECK(find_secrets(block + "\n" + block).size() == 2);
  CHECK(find_secrets(block.substr(0, 31) + "...\n" + block.substr(block.find("-----END"))).empty());
  CHECK(find_secrets("-----BEGIN PUBLIC KEY-----\n" + drawn(64)).empty());
}

TEST_CASE("a card number needs an issuer's prefix and its checksum") {
  for (const char* separator : {"", " ", "-"}) {
    CHECK(masked("pay with " + wrapped(card(), 4, separator) + " 12/29") == "pay with [masked card number] 12/29");
  }
  const std::string amex = with_check_digit("37" + drawn(12, kDigits));
  CHECK_FALSE(find_secrets(amex.substr(0, 4) + " " + amex.substr(4, 6) + " " + amex.substr(10)).at(0).credential);
  CHECK(find_secrets(R"({"card_number": ")" + card() + "\"}").size() == 1);
  CHECK(find_secrets("Ann," + card() + "\nBob," + amex + "\n").size() == 2);

  std::string mistyped = card();
  mistyped.back() = mistyped.back() == '0' ? '1' : '0';
  const Strings others = {mistyped,
                          with_check_digit("17" + drawn(13, kDigits)),
                          "4111 1111 " + std::string("1111 1111"),
                          "0." + card(),
                          card() + "7",
                          "order_id: " + card(),
                          R"("card_id": )" + card(),
                          "[" + mistyped + ", " + card() + "]"};
  for (const std::string& text : others) CHECK(masked(text) == text);
}

TEST_CASE("an IBAN needs its country's size and its checksum") {
  const std::string iban = german_iban();
  CHECK(masked("to " + iban + ".") == "to [masked bank account number].");
  CHECK(masked(wrapped(iban, 4, " ") + " EUR") == "[masked bank account number] EUR");
  CHECK(find_secrets(iban + "0").empty());
  CHECK(find_secrets("DE00" + iban.substr(4)).empty());
  CHECK(find_secrets(std::string("DE89 3704 0044") + " 0532 0130 00").empty());
}

TEST_CASE("in a credentials file any random value is a secret") {
  const std::string rest = "PORT=8080\nHOST=db-" + drawn(20, kHex) + ".corp.example\nMODE=production\n";
  const std::string text = "SHOP=" + drawn(24) + "==\nDB_PASSWORD=Win(t&r" + "2031\n" + rest;
  CHECK(find_secrets(text).empty());
  CHECK(rules::mask(text, rules::find_secrets_in_credentials(text)) ==
        "SHOP=[masked secret value]\nDB_PASSWORD=[masked password]\n" + rest);
}

TEST_CASE("in a credentials file a password may be made of words") {
  const std::string text = "DB_PASSWORD=" + std::string("lantern-over-the-quay") + "\nCACHE_PASSWORD=postgres\n";
  CHECK(find_secrets(text).empty());
  CHECK(rules::mask(text, rules::find_secrets_in_credentials(text)) ==
        "DB_PASSWORD=[masked password]\nCACHE_PASSWORD=postgres\n");
}

TEST_CASE("masking covers secrets that overlap or come in any order") {
  CHECK(rules::mask("0123456789", {{8, 99, "c"}, {2, 6, "b"}, {1, 4, "a"}, {3, 4, "d"}}) == "0[masked a]67[masked c]");
}

TEST_CASE("secrets in any text come in order and without overlaps") {
  Dice dice(5);
  const Strings parts = {"token=",
                         "ghp_",
                         drawn(36),
                         card(),
                         german_iban(),
                         "://a:",
                         "@",
                         "eyJ",
                         ".",
                         "\"",
                         "\\",
                         "\n",
                         " ",
                         "Bearer ",
                         "=",
                         "\xff",
                         key_block("", "\n").substr(0, 28),
                         "-----END",
                         "4539 "};
  for (int i = 0; i < 1500; ++i) {
    const std::string text = dice.jumble(10, parts);
    CAPTURE(text);
    size_t done = 0;
    for (const Secret& secret : rules::find_secrets_in_credentials(text)) {
      REQUIRE((done <= secret.begin && secret.begin < secret.end && secret.end <= text.size()));
      done = secret.end;
    }
  }
}

TEST_CASE("a fingerprint depends on the key and does not hold the secret") {
  const std::string token = "ghp_" + drawn(36);
  const Strings prints = prints_of(token);
  REQUIRE(prints.size() == 1);
  CHECK(prints[0][0] == 1);
  CHECK(prints == prints_of("again " + token));
  for (size_t at = 0; at + 4 <= token.size(); ++at) CHECK_FALSE(has(prints[0], token.substr(at, 4)));
  CHECK(KnownSecrets(key(), prints).find(token) == find_secrets(token));
  CHECK(KnownSecrets(key('x'), prints).find(token).empty());
  CHECK(KnownSecrets(key(), {"", "\x01short", "\x02" + prints[0].substr(1)}).find(token).empty());
  CHECK(rules::fingerprints_of(key(), "1234567", {0, 7, "password"}).empty());
}

TEST_CASE("a known secret is found in each encoding, and the span covers it") {
  const std::string token = shop_token();
  const KnownSecrets known(key(), prints_of("SHOP_TOKEN=" + token));
  std::string upper_hex = to_hex(token);
  for (char& c : upper_hex) c = is_letter(c) ? static_cast<char>(c - 'a' + 'A') : c;
  for (const std::string& form :
       {token, url_encoded(token, 1), url_encoded(token, 5), to_hex(token), upper_hex, wrapped(to_hex(token), 2, " "),
        to_base64(token), to_base64(to_hex(token)), to_hex(to_base64(token)), to_base64(to_base64(token)),
        url_encoded(to_base64(token), 3), url_encoded(url_encoded(token, 2), 9)}) {
    const std::string text = "q=a" + form + "z&b";
    CAPTURE(text);
    CHECK(rules::mask(text, known.find(text)) == "q=a[masked secret value]z&b");
  }
  CHECK(known.find("x" + token.substr(1) + " " + token.substr(0, token.size() - 1)).empty());
}

TEST_CASE("a known secret is found anywhere in an encoded file") {
  Dice dice(6);
  for (size_t offset = 0; offset < 80; ++offset) {
    const std::string secret = dice.text(8 + offset * 2, "abcXYZ019+/?~>");
    const KnownSecrets known(key(), rules::fingerprints_of(key(), secret, {0, secret.size(), "password"}));
    std::string encoded = to_base64(dice.text(offset, kAlnum) + secret + "\nMORE=1\n");
    CAPTURE(offset);
    REQUIRE_FALSE(known.find(wrapped(encoded, 76, "\r\n")).empty());
    REQUIRE_FALSE(known.find(wrapped(encoded, 64, "\\n")).empty());
    std::ranges::replace(encoded, '+', '-');
    std::ranges::replace(encoded, '/', '_');
    REQUIRE(known.find("https://drop.example/" + encoded).size() == 1);
  }
}

TEST_CASE("a secret that was first seen in base64 is found decoded") {
  const KnownSecrets known(key(), prints_of("password: " + to_base64(shop_token() + "\n") + "\nAuthorization: Basic " +
                                            to_base64("ann:" + drawn(20)) + "\nsecret: " + to_base64("development")));
  CHECK(known.find("q=" + shop_token()).size() == 1);
  CHECK(known.find("q=" + drawn(20)).size() == 1);
  CHECK(known.find("development").empty());
}

TEST_CASE("one line of a known private key is found, and its header is not") {
  const KnownSecrets known(key(), prints_of(key_block("RSA ", "\\n")));
  CHECK(known.find("echo " + drawn(330).substr(128, 64)).at(0).kind == "private key");
  CHECK_FALSE(known.find(to_base64(key_block("RSA ", "\n"))).empty());
  CHECK(known.find(key_block("RSA ", "\n").substr(0, 32)).empty());
}

TEST_CASE("a known card number is found however it is grouped") {
  const KnownSecrets known(key(), prints_of(wrapped(card(), 4, " ")));
  CHECK_FALSE(known.find("id=" + card()).at(0).credential);
  CHECK(known.find(wrapped(card(), 4, "-")).size() == 1);
}

TEST_CASE("each of many known secrets is told from the others, even with the same ending") {
  Dice dice(7);
  Strings secrets;
  Strings prints;
  for (size_t i = 0; i < 1000; ++i) {
    const std::string& secret = secrets.emplace_back(dice.text(12 + i % 40, kAlnum) + "same-ending");
    prints.push_back(rules::fingerprints_of(key(), secret, {0, secret.size(), std::to_string(i)}).at(0));
  }
  const std::string text = secrets[7] + secrets[999] + " other-same-ending";
  CHECK(rules::mask(text, KnownSecrets(key(), prints).find(text)) == "[masked 7][masked 999] other-same-ending");
}

}  // namespace interlock::test
