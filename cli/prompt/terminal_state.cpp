#include "cli/prompt/terminal_state.h"

#include <fmt/core.h>

#include <utility>

namespace interlock::cli {
namespace {

constexpr char kEscape = '\x1b';
constexpr size_t kMaxSequenceBytes = 1 << 20;
constexpr size_t kMaxColourBytes = 256;
constexpr size_t kMaxColours = 512;

// Ends a sequence or a string; then xterm's printer, Tektronix and VT52 modes, in which no other sequence counts.
constexpr std::string_view kAttention = "\x18\x1b\\\x1b[4i\x1b\x03\x18\x1b<";
// Ends a protected area and a link, and drops the text's attributes.
constexpr std::string_view kPlainText = "\x1bW\x1b]8;;\x1b\\\x1b[m";
constexpr std::string_view kOwnColours = "\x1b]104\x1b\\\x1b]105\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\";
constexpr std::string_view kClear = "\x1b[H\x1b[2J";

// The modes that are off unless a program sets them: a locked keyboard, insertion and new lines; keys for applications,
// reverse video, the origin and side margins; reports of the mouse, focus, pastes, theme, size and keys; and output
// that is held back.
constexpr std::string_view kModesOff = "2 4 20 ?1 ?5 ?6 ?69 ?9 ?1000 ?1002 ?1003 ?1004 ?2004 ?2031 ?2048 ?9001 ?2026";
// No local echo, wrapping, and the cursor.
constexpr std::string_view kModesOn = "12 ?7 ?25";

struct Setting {
  std::string name;
  std::string usual;
};

const std::vector<Setting>& all_settings() {
  static const std::vector<Setting> all = [] {
    std::vector<Setting> list = {
        {"characters", "\x1b(B"}, {"shift", "\x0f"}, {"region", "\x1b[r"}, {"other keys", "\x1b[>4;0m"}};
    for (const auto& [modes, state] : {std::pair(kModesOff, 'l'), std::pair(kModesOn, 'h')}) {
      for (const std::string_view mode : split(modes, ' '))
        list.push_back({std::string(mode), fmt::format("\x1b[{}{}", mode, state)});
    }
    return list;
  }();
  return all;
}

std::string usual_settings() {
  std::string text;
  for (const Setting& setting : all_settings()) text += setting.usual;
  return text;
}

bool starts_string(char byte) { return contains("]PX^_k", byte); }

// Any that is not known to leave the colours alone: titles, folders, links, notices, the clipboard, marks and
// questions.
bool may_recolour(std::string_view command) {
  const std::vector<std::string_view> parts = split(command, ';');
  const bool is_question = parts.back() == "?" && parts.size() == (parts[0] == "4" ? 3 : 2);
  return !is_question && !is_one_of(parts[0], "0 1 2 7 8 9 22 52 99 133 633 777");
}

}  // namespace

void TerminalState::follow(std::string_view output) {
  for (const char byte : output) {
    const auto code = static_cast<unsigned char>(byte);
    if (byte >= ' ' && is_ascii(byte) && sequence_.empty() && character_.empty()) continue;
    // Each of these stands for ESC and a letter, alone or in UTF-8.
    if (code >= 0x80 && code < 0xa0 && (character_.empty() || character_ == "\xc2")) {
      character_.clear();
      take(kEscape);
      take(static_cast<char>(code - 0x40));
      continue;
    }
    if (code < 0x80 || code >= 0xc0) character_.clear();
    if (code >= 0x80) character_ += byte;
    if (character_.size() > 3 || is_utf8(character_)) character_.clear();
    take(byte);
  }
}

void TerminalState::take(char byte) {
  const bool is_in_command = sequence_.starts_with("\x1b]");
  if (byte == kEscape || byte == '\x18' || byte == '\x1a' || (byte == '\a' && is_in_command)) {
    if (is_in_command) note_command(std::string_view(sequence_).substr(2));
    sequence_.assign(byte == kEscape ? 1 : 0, kEscape);
  } else if (byte == '\x0e' || byte == '\x0f') {
    settings_["shift"] = std::string(1, byte);
  } else if (!sequence_.empty()) {
    take_in_sequence(byte);
  }
}

void TerminalState::take_in_sequence(char byte) {
  const bool is_in_string = sequence_.size() > 1 && starts_string(sequence_[1]);
  const bool counts = is_ascii(byte) ? byte >= ' ' && byte != '\x7f' : is_in_string;
  if (!counts) return;
  if (sequence_.size() < kMaxSequenceBytes) sequence_ += byte;
  const bool is_opening = sequence_.size() == 2 && (byte == '[' || starts_string(byte));
  if (!is_in_string && !is_opening && byte >= (sequence_[1] == '[' ? '@' : '0')) end_sequence();
}

void TerminalState::end_sequence() {
  const std::string whole = std::exchange(sequence_, "");
  if (whole[1] == '[') note_control(std::string_view(whole).substr(2, whole.size() - 3), whole.back());
  if (whole[1] == '(') settings_["characters"] = whole;
  if (whole[1] != 'c') return;
  settings_.clear();
  is_alternate_ = false;
}

void TerminalState::note_control(std::string_view parameters, char last) {
  const auto note = [&](const std::string& name, std::string_view text) {
    settings_[name] = fmt::format("\x1b[{}{}", text, last);
  };
  if (last == 'r' && parameters.find_first_not_of("0123456789;") == parameters.npos) note("region", parameters);
  if (last == 'm' && parameters.starts_with(">4")) note("other keys", parameters);
  if (last == 'u' && parameters.starts_with('>')) has_key_flags_ = true;
  if (last != 'h' && last != 'l') return;
  const std::string_view kind = parameters.starts_with('?') ? "?" : "";
  for (const std::string_view number : split(parameters.substr(kind.size()), ';')) {
    const std::string mode = fmt::format("{}{}", kind, number);
    if (is_one_of(mode, "?47 ?1047 ?1049")) is_alternate_ = last == 'h';
    // These take each other's place.
    if (constexpr std::string_view kMouse = "?9 ?1000 ?1002 ?1003"; is_one_of(mode, kMouse))
      std::erase_if(settings_, [&](const auto& setting) { return is_one_of(setting.first, kMouse); });
    if (is_one_of(mode, kModesOff) || is_one_of(mode, kModesOn)) note(mode, mode);
  }
}

void TerminalState::note_command(std::string_view text) {
  if (!may_recolour(text)) return;
  is_recoloured_ = true;
  if (text.size() > kMaxColourBytes || !is_one_of(text.substr(0, text.find(';')), "4 5 10 11 104 105 110 111")) return;
  if (colours_.size() == kMaxColours) colours_.erase(colours_.begin());
  colours_.push_back(fmt::format("\x1b]{}\x1b\\", text));
}

bool TerminalState::is_recoloured() const {
  return is_recoloured_ || (sequence_.starts_with("\x1b]") && may_recolour(std::string_view(sequence_).substr(2)));
}

// Entering the alternate screen saves the cursor and its attributes, so that comes before whatever moves it. Each
// screen has its own stack of the kitty keyboard's flags. A paste is marked, so that one letter of it cannot pass for a
// key.
std::string TerminalState::set_aside() const {
  return fmt::format("{}{}{}{}{}\x1b[>0u\x1b[?2004h\x1b[?25l{}", kAttention, is_alternate_ ? "" : "\x1b[?1049h",
                     usual_settings(), kPlainText, is_recoloured() ? kOwnColours : "", kClear);
}

std::string TerminalState::bring_back() const {
  std::string text = fmt::format("{}\x1b[<u{}{}", kClear, usual_settings(), join(colours_, ""));
  for (const auto& [name, sequence] : settings_) text += sequence;
  return text + (is_alternate_ ? "" : "\x1b[?1049l") + (sequence_.empty() ? character_ : sequence_);
}

std::string TerminalState::clean_up() const {
  std::string text = sequence_.empty() ? "" : "\x18\x1b\\";
  if (is_alternate_) text += "\x1b[?1049l";
  if (has_key_flags_) text += "\x1b[<99u";
  for (const Setting& setting : all_settings()) {
    const auto seen = settings_.find(setting.name);
    if (seen == settings_.end() || seen->second == setting.usual) continue;
    const bool moves_cursor = setting.name == "region" || setting.name == "?6";
    text += moves_cursor ? fmt::format("{0}7{1}{0}8", kEscape, setting.usual) : setting.usual;
  }
  return text + "\x1b[m";
}

}  // namespace interlock::cli
