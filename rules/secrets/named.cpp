#include "base/text/percent.h"
#include "rules/secrets/randomness.h"
#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxNameSize = 64;
constexpr size_t kMinPasswordSize = 8;
constexpr size_t kMinPhraseSize = 12;  // a shorter word would turn up in harmless calls
constexpr size_t kMinValueSize = 16;
constexpr size_t kMaxValueSize = 8192;

// What a name says of its value.
enum class Hint {
  none,
  maybe,     // "token", "BUILD_KEY": often an id or a hash
  secret,    // "api_key", "SHOP_TOKEN"
  password,  // may be short, and chosen by a person
};

bool is_visible(char c) { return c > ' ' && c < 0x7f; }
bool in_name(char c) { return is_word_character(c) || c == '-'; }
bool in_bare_value(char c) { return is_visible(c) && !contains("\"'`\\,;&<>()[]{}", c); }
bool in_token(char c) { return is_alnum(c) || contains("-_+/=.~", c); }

// "nextPageToken" and "NEXT_PAGE_TOKEN" both give next, page, token.
Strings words_of(std::string_view name) {
  Strings words(1);
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = !is_letter(name[i]) || (i > 0 && is_upper(name[i]) && !is_upper(name[i - 1]));
    if (starts_word && !words.back().empty()) words.emplace_back();
    if (is_letter(name[i])) words.back() += lower(name[i]);
  }
  return words;
}

Hint hint_of(std::string_view name) {
  const Strings words = words_of(name);
  const std::string folded = lower(name);
  const auto has_word = [&](std::string_view choices) { return any_is_among(words, choices); };
  const auto has_part = [&](std::initializer_list<std::string_view> choices) { return contains_any(folded, choices); };
  if (has_part({"public", "publishable", "example", "sample", "dummy", "fake", "mock"})) return Hint::none;
  if (has_part({"password", "passwd", "passphrase"})) return has_part({"hash"}) ? Hint::none : Hint::password;
  if (has_part({"secret"})) return Hint::secret;
  if (has_part({"token"})) {
    if (has_word("access auth api refresh")) return Hint::secret;
    // Cursors, and the tokens that only tie one request to another.
    if (has_part({"cursor", "continu", "pagina", "paging", "pagetoken", "nexttoken", "csrf", "xsrf", "idempoten"}) ||
        has_word("page next prev previous sync resume start starting marker delta skip scroll forward backward change "
                 "lock request client sequence version")) {
      return Hint::none;
    }
    return words.size() > 1 ? Hint::secret : Hint::maybe;
  }
  if (has_part({"key"})) {
    if (has_part({"apikey", "accesskey", "privatekey"}) ||
        has_word("api access private auth account signing encryption master license app client service subscription "
                 "admin")) {
      return Hint::secret;
    }
    const bool is_variable = words.size() > 1 && std::ranges::none_of(name, is_lower);
    const bool is_lookup = has_word("cache gpg pgp pub site idempotency partition object host");
    return is_variable && has_word("key") && !is_lookup ? Hint::maybe : Hint::none;
  }
  // PWD alone is the shell's current folder, which is no password since it is a path.
  if (has_word("pass pwd")) return Hint::password;
  return has_word("auth credential credentials") ? Hint::maybe : Hint::none;
}

std::string_view name_of(const Cue& cue) {
  size_t begin = cue.begin;
  while (begin > 0 && cue.begin - begin < kMaxNameSize && in_name(cue.text[begin - 1])) --begin;
  // The "n" of a "\n" escape is not part of the name.
  if (begin > 0 && begin < cue.begin && cue.text[begin - 1] == '\\') ++begin;
  return cue.text.substr(begin, end_of_run(cue.text.substr(0, cue.end), cue.begin, in_name) - begin);
}

// Paths, URLs, variables and resource names say where a secret is, not what it is.
bool is_reference(std::string_view value) {
  if (contains("$%<{.~@", value[0]) || contains(value, "://") || contains(value, "::")) return true;
  if (value.starts_with("arn:")) return true;
  // Base64 may start with a slash too, but seldom goes on with a word in lower case and another slash.
  const size_t folder_end = end_of_run(value, 1, is_lower);
  return (value[0] == '/' && folder_end > 2 && value.substr(folder_end).starts_with('/')) ||
         value.starts_with("/Users/");
}

// Keys that their issuer means to be published or to be harmless, and the samples of RFC 6749, RFC 7617 and jwt.io.
bool is_published(std::string_view value) {
  constexpr std::string_view kStarts =
      "pk_live_* pk_test_* sk_test_* rk_test_* 2YotnFZFEjr1* tGzv3JOkF0XG* mF_9.B5f-4.1JqM* czZCaGRSa3F0Mzp* "
      "7Fjfp0ZBr1KtDRb* QWxhZGRpbjpv* YWxhZGRpbjpv* dXNlcjpwYXNz* dXNlcm5hbWU6cGFzc3dvcmQ*";
  return is_among(value, kStarts) || has_sample_claims(value);
}

bool is_candidate(std::string_view value, size_t min_size) {
  return value.size() >= min_size && value.size() <= kMaxValueSize && !is_reference(value) && !is_published(value) &&
         !is_placeholder(value);
}

bool is_stock(std::string_view password) {
  return is_among(lower(password), "*passw* *p@ssw* *$$w0rd* *secret* *test*");
}

// What a person might choose, as against "postgres" or "password123".
bool looks_chosen(std::string_view value) {
  return std::ranges::any_of(value, is_letter) && std::ranges::any_of(value, is_digit) && !is_stock(value);
}

bool fits_hint(Hint hint, std::string_view value, bool in_credentials) {
  if (in_credentials && hint != Hint::maybe) {
    const bool is_phrase = hint == Hint::password && value.size() >= kMinPhraseSize && !is_stock(value);
    return is_candidate(value, kMinPasswordSize) && (is_phrase || looks_chosen(value) || looks_random(value));
  }
  if (hint == Hint::maybe && !in_credentials && is_hash_or_uuid(value)) return false;
  return is_candidate(value, hint == Hint::password ? kMinPasswordSize : kMinValueSize) && looks_random(value);
}

Reading read_assignment(const Cue& cue) {
  const std::string_view name = name_of(cue);
  const Hint hint = hint_of(name);
  if (hint == Hint::none) return {};
  const std::string_view text = cue.text;
  // "=>" and ":=" assign too.
  size_t begin = cue.end + (cue.end < text.size() && contains("=>", text[cue.end]) ? 1 : 0);
  begin = end_of_run(text, begin, [](char c) { return c == ' ' || c == '\t'; });
  if (text.substr(begin).starts_with("\\\"")) ++begin;
  const char quote = begin < text.size() && contains("\"'`", text[begin]) ? text[begin++] : '\0';
  // A credentials file holds no code, so brackets and ampersands there belong to the password.
  const bool takes_marks = cue.in_credentials && hint == Hint::password;
  const size_t examined = end_of_run(text, begin, [&](char c) {
    if (quote != '\0') return is_visible(c) && c != quote && c != '\\';
    return in_bare_value(c) || (takes_marks && contains("&()[]{}", c));
  });
  size_t end = examined;
  const bool is_code = quote == '\0' && end < text.size() && contains("([<{", text[end]) && text[cue.end - 1] != '>';
  while (quote == '\0' && end > begin && text[end - 1] == '.') --end;
  const std::string_view value = text.substr(begin, end - begin);
  if (is_code || !fits_hint(hint, value, cue.in_credentials)) return {examined};
  const auto name_begin = static_cast<size_t>(name.data() - text.data());
  const std::string_view sign = text.substr(0, begin).substr(name_begin + name.size());
  const Assignment found{text.substr(0, name_begin), name, sign, value, quote != '\0'};
  // The output of a test run that opened a credentials file is read as one.
  if (cue.in_credentials ? is_test_result(found) : is_ordinary(found)) return {examined};
  return {examined, Secret{begin, end, hint == Hint::password ? "password" : "secret value"}};
}

Reading read_authorization(const Cue& cue) {
  const size_t run_end = end_of_run(cue.text, cue.end, in_token);
  std::string_view value = cue.text.substr(cue.end, run_end - cue.end);
  while (value.ends_with('.')) value.remove_suffix(1);
  if (!is_candidate(value, kMinValueSize) || !looks_random(value)) return {run_end};
  return {run_end, Secret{cue.end, cue.end + value.size(), "authorization header"}};
}

Reading read_url_password(const Cue& cue) {
  const size_t run_end =
      end_of_run(cue.text, cue.end, [](char c) { return is_visible(c) && !contains("/\"'`\\<>", c); });
  const std::string_view rest = cue.text.substr(cue.end, run_end - cue.end);
  const size_t at = rest.rfind('@');
  // "docker://node:20-alpine3@sha256:…" has a tag there, and "http://a:3000?to=b1@c" a port.
  const size_t port_size = end_of_run(rest, 0, is_digit);
  if (at == rest.npos || rest.substr(at).starts_with("@sha256:")) return {run_end};
  if (port_size >= 2 && port_size <= 5 && contains(",?", rest[port_size])) return {run_end};
  const std::string_view password = rest.substr(0, at);
  const std::string meant = percent_decoded(password);
  if (!is_candidate(meant, kMinPasswordSize)) return {run_end};
  // RFC 2606 keeps example.com and its kin for documentation, and manuals count where a password belongs.
  const bool is_documented =
      (contains(rest.substr(at), "example.") || contains(meant, "1234") || contains(meant, "7890")) &&
      !cue.in_credentials;
  if (!looks_random(meant) && (is_documented || !looks_chosen(meant))) return {run_end};
  return {run_end, Secret{cue.end, cue.end + at, "password"}};
}

Reading read_login(const Cue& cue) {
  const size_t user = end_of_run(cue.text, cue.end, [](char c) { return contains("\\\"'", c); });
  const size_t end = end_of_run(cue.text, user, [](char c) { return is_visible(c) && !contains("\\\"'`", c); });
  const std::string_view login = cue.text.substr(user, end - user);
  const size_t colon = login.find(':');
  if (colon == login.npos) return {end};
  // After a colon, other programs' -u has a URL, a path or an image's digest.
  const std::string_view password = login.substr(colon + 1);
  if (password.starts_with('/') || contains(login, "@sha256:")) return {end};
  if (!fits_hint(Hint::password, password, cue.in_credentials)) return {end};
  if (is_ordinary({.value = password, .quoted = true})) return {end};
  return {end, Secret{user + colon + 1, end, "password"}};
}

}  // namespace

std::vector<Reader> named_readers() {
  // The last word of the name, then "=", ":" or ">"; or a command-line option and a space.
  constexpr std::string_view kAssignment =
      R"((?i:key|key[_-](?:base|data)|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?|auth))"
      R"((?i:_(?:prod|production|live|staging|dev|[0-9]))?(?:\\?["']\]?)?(?:[ \t]*[:=]|>))"
      R"(|-(?:token|password|secret|api-key) )";
  return {
      {kAssignment, Evidence::name, read_assignment},
      {R"(Bearer |(?i:authorization\\?["']?[:=,] ?\\?["']?(?:basic|bearer|token) ))", Evidence::name,
       read_authorization},
      {R"(://[A-Za-z0-9._%+~-]*:)", Evidence::name, read_url_password},
      // As in `curl -u user:password`. The user's name is no part of the cue, since it may be a token itself.
      {R"( -u | --(?:proxy-)?user[ =])", Evidence::name, read_login},
  };
}

std::vector<Secret> random_values(std::string_view text) {
  std::vector<Secret> secrets;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
      continue;
    }
    const size_t begin = at;
    const size_t run_end = end_of_run(text, at, [](char c) { return is_base64(c) || is_base64url(c); });
    const size_t end = end_of_run(text, run_end, [](char c) { return c == '='; });
    // After a name the "=" goes on into a value, and after base64 it is padding.
    const bool is_name = end > run_end && end < text.size() && in_bare_value(text[end]);
    at = end > run_end ? end - 1 : end;
    const std::string_view value = text.substr(begin, end - begin);
    // A part of a host name stands in harmless commands too.
    const bool in_host =
        text_before(text, begin, 3) == "://" || value.starts_with("//") ||
        (end + 1 < text.size() && text[end] == '.' && is_letter(text[end + 1]) && value == lower(value));
    if (!is_name && !in_host && is_candidate(value, kMinValueSize) && looks_random(value)) {
      secrets.push_back({begin, end, "secret value"});
    }
  }
  return secrets;
}

}  // namespace interlock::rules
