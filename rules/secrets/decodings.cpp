#include "rules/secrets/decodings.h"

#include "base/text/percent.h"
#include "rules/text.h"

namespace interlock::rules {
namespace {

using DecodingVisitor = std::function<void(const Decoding&)>;

// Where each byte of a copy stood in the original, kept as the places where the copy skipped something.
class Origins {
 public:
  void clear() { jumps_.clear(); }
  void note(size_t index, size_t origin) {
    if (jumps_.empty() || jumps_.back().origin + (index - jumps_.back().index) != origin)
      jumps_.push_back({index, origin});
  }
  size_t of(size_t index) const {
    const Jump& jump = *(std::ranges::upper_bound(jumps_, index, {}, &Jump::index) - 1);
    return jump.origin + (index - jump.index);
  }

 private:
  struct Jump {
    size_t index;
    size_t origin;
  };
  std::vector<Jump> jumps_;
};

void visit_unescaped(std::string_view text, size_t min_size, const DecodingVisitor& visit) {
  if (!contains(text, '%') && !contains(text, "\\/")) return;
  std::string bytes;
  Origins origins;
  for (size_t at = 0; at < text.size();) {
    origins.note(bytes.size(), at);
    const std::optional<char> escaped = leading_escape(text.substr(at));
    // Some JSON writers escape every slash.
    if (text.substr(at).starts_with("\\/")) ++at;
    bytes += escaped.value_or(text[at]);
    at += escaped ? 3 : 1;
  }
  origins.note(bytes.size(), text.size());
  if (bytes.size() == text.size() || bytes.size() < min_size) return;
  visit({bytes, [&](Span part) { return Span{origins.of(part.begin), origins.of(part.end)}; }});
}

// The size of the line break at the start of `text`, real or escaped, with the next line's indentation.
size_t line_break_size(std::string_view text) {
  const bool escaped = text.starts_with("\\n") || text.starts_with("\\r");
  if (!escaped && text[0] != '\n' && text[0] != '\r') return 0;
  return std::min(text.find_first_not_of(" \t", escaped ? 2 : 1), text.size());
}

struct Hex {
  static constexpr size_t kBits = 4;
  static constexpr size_t kAlignments = 2;
  static int value(char c) { return hex_value(c); }
  // Dumps put spaces, colons or "\x" between bytes.
  static size_t gap_size(std::string_view text) {
    if (text[0] == ' ' || text[0] == ':') return 1;
    return text.starts_with("\\x") ? 2 : line_break_size(text);
  }
};

// Both alphabets at once.
struct Base64 {
  static constexpr size_t kBits = 6;
  static constexpr size_t kAlignments = 4;
  static int value(char c) {
    if (is_lower(c)) return c - 'a' + 26;
    if (is_upper(c)) return c - 'A';
    if (is_digit(c)) return c - '0' + 52;
    if (c == '+' || c == '-') return 62;
    return c == '/' || c == '_' ? 63 : -1;
  }
  static size_t gap_size(std::string_view text) { return line_break_size(text); }
};

void pack(std::string_view digits, size_t bits_each, std::string& bytes) {
  bytes.clear();
  uint32_t pending = 0;
  size_t bits = 0;
  for (const char digit : digits) {
    pending = (pending << bits_each) | static_cast<uint8_t>(digit);
    bits += bits_each;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(pending >> bits);
    }
  }
}

template <typename Code>
void visit_runs(std::string_view text, size_t min_size, const DecodingVisitor& visit) {
  std::string digits;
  std::string bytes;
  Origins origins;
  for (size_t at = 0; at < text.size(); ++at) {
    digits.clear();
    origins.clear();
    while (at < text.size()) {
      if (const int value = Code::value(text[at]); value >= 0) {
        origins.note(digits.size(), at++);
        digits += static_cast<char>(value);
      } else if (const size_t gap = Code::gap_size(text.substr(at))) {
        at += gap;
      } else {
        break;
      }
    }
    for (size_t skip = 0; skip < Code::kAlignments && digits.size() * Code::kBits >= min_size * 8 + skip * Code::kBits;
         ++skip) {
      pack(std::string_view(digits).substr(skip), Code::kBits, bytes);
      const auto source = [&](Span part) {
        const size_t end = origins.of(skip + (part.end * 8 - 1) / Code::kBits) + 1;
        const size_t padding = text.substr(end).starts_with("==") ? 2 : text.substr(end).starts_with('=') ? 1 : 0;
        return Span{origins.of(skip + part.begin * 8 / Code::kBits), end + padding};
      };
      visit({bytes, std::cref(source)});
    }
  }
}

}  // namespace

void for_each_decoding(std::string_view text, size_t min_size, const DecodingVisitor& visit) {
  visit_unescaped(text, min_size, visit);
  visit_runs<Hex>(text, min_size, visit);
  visit_runs<Base64>(text, min_size, visit);
}

}  // namespace interlock::rules
