#include "rules/secrets/randomness.h"

#include "base/text/percent.h"
#include "rules/text.h"

namespace interlock::rules {
namespace {

bool is_vowel(char c) { return contains("aeiouy", lower(c)); }

// The digits, "word", "Word" or "WORD" at the start of `text`, which starts with a letter or digit.
std::string_view first_piece(std::string_view text) {
  const bool capitals = is_upper(text[0]) && !(text.size() > 1 && is_lower(text[1]));
  const auto continues = is_digit(text[0]) ? is_digit : capitals ? is_upper : is_lower;
  size_t size = 1;
  while (size < text.size() && continues(text[size])) ++size;
  // The last capital of "RSAKey" belongs to the next piece.
  if (capitals && size > 1 && size < text.size() && is_lower(text[size])) --size;
  return text.substr(0, size);
}

size_t most_consonants_in_a_row(std::string_view piece) {
  size_t most = 0;
  for (size_t i = 0, run = 0; i < piece.size(); ++i) {
    run = is_vowel(piece[i]) ? 0 : run + 1;
    most = std::max(most, run);
  }
  return most;
}

bool is_pronounceable(std::string_view piece) {
  const auto vowels = static_cast<size_t>(std::ranges::count_if(piece, is_vowel));
  const auto rare =
      static_cast<size_t>(std::ranges::count_if(piece, [](char c) { return contains("jqxz", lower(c)); }));
  return piece.size() >= 4 && vowels * 4 >= piece.size() && rare * 6 <= piece.size() &&
         most_consonants_in_a_row(piece) <= 4;
}

// A lower bar, which "Dir" and "Length" pass.
bool could_be_word(std::string_view piece) {
  return piece.size() >= 3 && most_consonants_in_a_row(piece) < std::min<size_t>(5, piece.size()) &&
         piece.find_first_of("jqzJQZ") == piece.npos && !is_hash_or_uuid(piece);
}

// The longest stretch in which each byte is `step` more than the one before.
size_t longest_progression(std::string_view text, int step) {
  size_t longest = 0;
  for (size_t i = 0, length = 0; i < text.size(); ++i) {
    length = i > 0 && text[i] - text[i - 1] == step ? length + 1 : 1;
    longest = std::max(longest, length);
  }
  return longest;
}

struct Makeup {
  size_t word_bytes = 0;
  size_t other_bytes = 0;
  size_t joints = 0;        // places where two pieces touch
  size_t rough_joints = 0;  // those where neither is a word
  size_t numbers = 0;       // runs of digits that follow a letter
  bool has_long_jumble = false;
};

Makeup makeup_of(std::string_view value) {
  Makeup makeup;
  enum class Last { mark, word, other } last = Last::mark;
  while (!value.empty()) {
    if (!is_alnum(value[0])) {
      last = Last::mark;
      value.remove_prefix(1);
      continue;
    }
    const std::string_view piece = first_piece(value);
    value.remove_prefix(piece.size());
    const bool is_word = is_pronounceable(piece);
    (is_word ? makeup.word_bytes : makeup.other_bytes) += piece.size();
    if (last != Last::mark) ++makeup.joints;
    if (last == Last::other && !is_word) ++makeup.rough_joints;
    if (last != Last::mark && is_digit(piece[0])) ++makeup.numbers;
    last = is_word ? Last::word : Last::other;
    const auto vowels = static_cast<size_t>(std::ranges::count_if(piece, is_vowel));
    if (is_letter(piece[0]) && piece.size() >= 20 && vowels * 4 < piece.size()) makeup.has_long_jumble = true;
  }
  return makeup;
}

}  // namespace

bool looks_random(std::string_view value) {
  const Makeup makeup = makeup_of(value);
  return makeup.has_long_jumble || (makeup.numbers >= 4 && makeup.other_bytes * 2 >= makeup.word_bytes) ||
         (makeup.rough_joints >= 4 && makeup.other_bytes >= std::max<size_t>(10, makeup.word_bytes));
}

bool could_be_random(std::string_view value) {
  const Makeup makeup = makeup_of(value);
  return makeup.has_long_jumble || (makeup.joints >= 3 && makeup.other_bytes * 2 >= makeup.word_bytes);
}

bool looks_like_name(std::string_view value) {
  if (!std::ranges::all_of(value, [](char c) { return is_word_character(c) || c == '.'; })) return false;
  // Random text in one case has long runs of letters, which too often can be pronounced.
  const bool has_joints = value.find_first_of("_.") != value.npos ||
                          (std::ranges::any_of(value, is_upper) && std::ranges::any_of(value, is_lower));
  size_t word_bytes = 0;
  size_t bytes = 0;
  while (!value.empty()) {
    const std::string_view piece = is_alnum(value[0]) ? first_piece(value) : "";
    value.remove_prefix(std::max<size_t>(1, piece.size()));
    bytes += piece.size();
    if (could_be_word(piece)) word_bytes += piece.size();
  }
  return has_joints && word_bytes >= 12 && word_bytes * 5 >= bytes * 3;
}

bool is_placeholder(std::string_view value) {
  // Each is long enough, or punctuated, so that a real key of 100 characters holds one less than once in 10,000 times.
  static constexpr std::string_view kMarks[] = {
      "example", "sample",  "placeholder", "changeme", "change-me", "change_me", "replace", "redacted",
      "dummy",   "your-",   "your_",       "yourkey",  "yourtoken", "-here",     "_here",   "xxxxx",
      "***",     "...",     "${",          "{{",       "$(",        "%(",        "insert",  "fake-",
      "fake_",   "notreal", "deadbeef",    "a1b2c3",   "1a2b3c",    "abc123"};
  const std::string folded = lower(value);
  if (std::ranges::any_of(kMarks, [&](std::string_view mark) { return contains(folded, mark); })) return true;
  // "placeholder" within base64, as in a Basic header that holds one of the proxy's.
  if (contains_any(value, {"cGxhY2Vob2xkZX", "BsYWNlaG9sZGVy", "wbGFjZWhvbGRlc"})) return true;
  // Encoded structures hold runs of zero bytes, so in a long value only a long run counts.
  return longest_progression(folded, 1) >= 7 || longest_progression(value, 0) >= std::max<size_t>(8, value.size() / 3);
}

bool is_hash_or_uuid(std::string_view value) {
  for (const std::string_view name : {"sha1", "sha256", "sha384", "sha512", "md5", "h1"}) {
    if (value.size() > name.size() && value.starts_with(name) && contains("-:=", value[name.size()])) return true;
  }
  if (value.starts_with("0x")) value.remove_prefix(2);
  return std::ranges::all_of(value, [](char c) { return hex_value(c) >= 0 || c == '-'; });
}

}  // namespace interlock::rules
