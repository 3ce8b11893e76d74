// What the detector in detect.cpp and the readers of each kind of secret tell each other.
#pragma once

#include <functional>

#include "rules/secrets/detect.h"

namespace interlock::rules {

constexpr std::string_view kPrivateKey = "private key";

// A place where the text has the first signs of a secret: "ghp_", "password=", ten digits.
struct Cue {
  std::string_view text;  // all of it
  size_t begin = 0;
  size_t end = 0;
  bool in_credentials = false;  // the text is known to be a credentials file
};

struct Reading {
  // A reader that looks more than a fixed distance ahead says how far, and is not asked about cues before that place.
  // That keeps the whole scan linear.
  size_t examined = 0;
  std::optional<Secret> secret;
};

// Of two findings that overlap, the one with the stronger evidence is kept.
enum class Evidence { randomness, checksum, name, form };

struct Reader {
  std::string_view cue;  // an RE2 pattern
  Evidence evidence;
  std::function<Reading(const Cue&)> read;
};

// Credentials that announce themselves: tokens with an issuer's prefix, JSON web tokens and private keys.
std::vector<Reader> token_readers();
// Those with no form of their own, known by where they stand: after a name, in a header, in a URL.
std::vector<Reader> named_readers();
// Card and bank account numbers, known by their checksums.
std::vector<Reader> number_readers();
// Every random-looking value of a credentials file, whatever its name.
std::vector<Secret> random_values(std::string_view text);
// Whether it is one of the JSON web tokens that are shown wherever the format is explained.
bool has_sample_claims(std::string_view token);

// A name and a value in a text. All the views point into that text.
struct Assignment {
  std::string_view before;  // the text up to the name
  std::string_view name;
  std::string_view sign;  // all that stands between the name and the value
  std::string_view value;
  bool quoted = false;
};

// "--- PASS: TestA" from Go, and "PASS: a.sh" from Automake, DejaGnu and lit. After "USER: ann" it is a login.
bool is_test_result(const Assignment& found);

// A test's result, a package's or an image's coordinates, a version, pointer, digest, file's name or badge, or code.
bool is_ordinary(const Assignment& assignment);

// The end of the run of bytes from `at` that pass `test`.
template <typename Test>
size_t end_of_run(std::string_view text, size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

// At most `size` bytes before `at`.
inline std::string_view text_before(std::string_view text, size_t at, size_t size) {
  return text.substr(at - std::min(at, size), std::min(at, size));
}

// Whether `at` is outside any word. The "\n" of a JSON string and the "%20" of a URL end a word too.
inline bool is_word_start(std::string_view text, size_t at) {
  if (at == 0 || !is_alnum(text[at - 1])) return true;
  return (at >= 2 && text[at - 2] == '\\' && contains("nrt", text[at - 1])) || (at >= 3 && text[at - 3] == '%');
}

constexpr bool is_base64(char c) { return is_alnum(c) || c == '+' || c == '/'; }
constexpr bool is_base64url(char c) { return is_word_character(c) || c == '-'; }

}  // namespace interlock::rules
