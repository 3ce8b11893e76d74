#include "engine/confined/typed_words.h"

namespace interlock::engine {
namespace {

// Past either, what came before no longer counts.
constexpr size_t kMaxLineBytes = 1 << 20;
constexpr size_t kMaxWordBytes = 4 << 20;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr char kEscape = '\x1b';

// Calls `visit` with each word and the space after it.
void each_word(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(kSpaces), text.size());
    const size_t next = std::min(text.find_first_not_of(kSpaces, end), text.size());
    visit(text.substr(0, end), text.substr(end, next - end));
    text.remove_prefix(next);
  }
}

}  // namespace

void TypedWords::add_argument(std::string_view text) {
  bytes_ += text.size();
  if (bytes_ > kMaxWordBytes) {
    words_.clear();
    bytes_ = text.size();
  }
  each_word(text, [&](std::string_view word, std::string_view /*space*/) { words_.emplace(word); });
}

void TypedWords::add_keys(std::string_view bytes) {
  if (bytes.size() == 1 && bytes[0] == kEscape && state_ == State::text) return;  // the key of that name
  for (const char c : bytes) {
    if (c == kEscape) {
      state_ = State::escape;
    } else if (state_ == State::text) {
      press(c);
    } else if (state_ == State::escape) {
      state_ = c == '['               ? State::sequence
               : c == 'O'             ? State::single
               : contains("]P_^X", c) ? State::string
                                      : State::text;
      if (c == '\r') press(c);
    } else if (state_ == State::single || (state_ == State::sequence ? c >= '@' && c <= '~' : c == '\a')) {
      state_ = State::text;
    }
  }
}

void TypedWords::press(char key) {
  if (key == '\r' || key == '\n') {
    add_argument(std::exchange(line_, ""));
  } else if (key == '\x7f' || key == '\b') {
    while (!line_.empty() && (line_.back() & 0xc0) == 0x80) line_.pop_back();
    if (!line_.empty()) line_.pop_back();
  } else if (key == '\x17') {  // Ctrl-W
    line_.resize(line_.find_last_of(' ', line_.find_last_not_of(' ')) + 1);
  } else if (key == '\x03' || key == '\x15' || line_.size() >= kMaxLineBytes) {  // Ctrl-C, Ctrl-U
    line_.clear();
  } else if (key == '\t' || static_cast<uint8_t>(key) >= ' ') {
    line_ += key;
  }
}

std::string TypedWords::typed_part(std::string_view prompt) const {
  std::string part;
  bool was_typed = true;
  each_word(prompt, [&](std::string_view word, std::string_view space) {
    const bool is_typed = word.empty() || words_.contains(word);
    if (is_typed || was_typed) (part += is_typed ? word : "…") += space;
    was_typed = is_typed;
  });
  return part;
}

}  // namespace interlock::engine
