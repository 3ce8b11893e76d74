#include "sandbox/filters/masker.h"

#include <charconv>
#include <utility>

#include "base/crypto/crypto.h"
#include "base/text/percent.h"

namespace interlock::sandbox {
namespace {

constexpr std::string_view kEscapeStarts = "%\\&";
constexpr size_t kWidestEscape = 8;  // &#x002F;
constexpr size_t kShortestMaskedPart = 8;

// Case, the two alphabets of base64, and a form's "+" for a space make no difference.
constexpr char fold_byte(char c) { return c == '-' || c == ' ' ? '+' : c == '_' ? '/' : lower(c); }

struct Escape {
  char byte = 0;
  size_t size = 0;  // 0 if there is none
};

Escape numeric_escape(std::string_view digits, int base, size_t size) {
  uint8_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return error == std::errc() && end == digits.data() + digits.size() ? Escape{static_cast<char>(value), size}
                                                                      : Escape();
}

Escape entity_at(std::string_view text) {
  static constexpr std::pair<std::string_view, char> kNamed[] = {
      {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}};
  for (const auto& [name, byte] : kNamed) {
    if (text.starts_with(name)) return {byte, name.size()};
  }
  const size_t end = text.substr(0, kWidestEscape).find(';');
  if (!text.starts_with("&#") || end == text.npos) return {};
  const size_t first = lower(text[2]) == 'x' ? 3 : 2;
  return numeric_escape(text.substr(first, end - first), first == 3 ? 16 : 10, end + 1);
}

Escape escape_at(std::string_view text, char wanted) {
  if (text[0] == '&') return entity_at(text);
  // A URL that is a parameter of another is escaped twice.
  if (text.starts_with("%25") && wanted != '%' && text.size() >= 5) return numeric_escape(text.substr(3, 2), 16, 5);
  if (const std::optional<char> byte = leading_escape(text)) return {*byte, 3};
  if (text[0] != '\\' || text.size() < 2) return {};
  if (text[1] == 'u' && text.size() >= 6) return numeric_escape(text.substr(2, 4), 16, 6);
  if (text[1] == 'x' && text.size() >= 4) return numeric_escape(text.substr(2, 2), 16, 4);
  return is_alnum(text[1]) ? Escape() : Escape{text[1], 2};
}

// How many bytes at the start of `text` spell `folded`, or 0.
size_t spelled_size(std::string_view text, std::string_view folded, bool with_escapes) {
  size_t at = 0;
  for (const char wanted : folded) {
    if (at == text.size()) return 0;
    const Escape escape = with_escapes ? escape_at(text.substr(at), wanted) : Escape();
    const bool is_escaped = escape.size > 0 && fold_byte(escape.byte) == wanted;
    if (!is_escaped && fold_byte(text[at]) != wanted) return 0;
    at += is_escaped ? escape.size : 1;
  }
  return at;
}

}  // namespace

Masker::Masker(const Strings& values) {
  for (const std::string& value : values) {
    add(value, false);
    add(to_hex(value), false);
    // Of "Bearer TOKEN" or "user:password", a server may well repeat the last part alone.
    const std::string last = value.substr(value.find_last_of(" :") + 1);
    if (last.size() >= kShortestMaskedPart && last != value) add(last, false);
    // Three bytes make four characters, so there are three spellings, by where in a longer text the value starts.
    for (size_t before = 0; before < 3; ++before) {
      const size_t first = (before * 8 + 5) / 6;
      const size_t end = (before + value.size()) * 8 / 6;
      add(to_base64(std::string(before, '\0') + value).substr(first, end - first), true);
    }
  }
}

void Masker::add(std::string_view text, bool is_base64) {
  if (text.empty()) return;
  Form& form = forms_.emplace_back(Form{std::string(text), is_base64});
  std::ranges::transform(form.folded, form.folded.begin(), fold_byte);
  widest_ = std::max(widest_, text.size() * kWidestEscape + 1);
  for (size_t byte = 0; byte < starting_with_.size(); ++byte) {
    const char c = static_cast<char>(byte);
    if (fold_byte(c) == form.folded[0] || contains(kEscapeStarts, c))
      starting_with_[byte].push_back(static_cast<uint16_t>(forms_.size() - 1));
  }
}

std::string Masker::pass(std::string_view bytes) {
  if (forms_.empty()) return std::string(bytes);
  waiting_ += bytes;
  shown_ += bytes;
  // No form goes on past a control character, so a stream of lines or events is not held up.
  const auto control = std::find_if(bytes.rbegin(), bytes.rend(), [](char c) { return static_cast<uint8_t>(c) < ' '; });
  const size_t in_line = control == bytes.rend() ? waiting_.size() : control - bytes.rbegin();
  return release(waiting_.size() - std::min(in_line, widest_));
}

void Masker::mask_at(size_t start) {
  const std::string_view text = std::string_view(waiting_).substr(start);
  const auto is_digit_of_base64 = [&](size_t at) {
    return at < waiting_.size() && (is_alnum(waiting_[at]) || contains("+/-_", waiting_[at]));
  };
  for (const uint16_t index : starting_with_[static_cast<uint8_t>(text[0])]) {
    const Form& form = forms_[index];
    // A value may itself hold what looks like an escape.
    const size_t size = std::max(spelled_size(text, form.folded, true), spelled_size(text, form.folded, false));
    if (size == 0) continue;
    std::fill_n(&shown_[start], size, '*');
    if (form.is_base64 && start > 0 && is_digit_of_base64(start - 1)) shown_[start - 1] = '*';
    if (form.is_base64 && is_digit_of_base64(start + size)) shown_[start + size] = '*';
  }
}

std::string Masker::release(size_t size) {
  // One further, for a form whose neighbour is the last byte to go.
  for (size_t start = 0; start <= size && start < waiting_.size(); ++start) {
    if (!starting_with_[static_cast<uint8_t>(waiting_[start])].empty()) mask_at(start);
  }
  std::string released = shown_.substr(0, size);
  waiting_.erase(0, size);
  shown_.erase(0, size);
  return released;
}

}  // namespace interlock::sandbox
