#include "sandbox/git/wire.h"

#include <charconv>

namespace interlock::sandbox::git {
namespace {

constexpr size_t kLengthBytes = 4;
constexpr size_t kMaxPacketBytes = 65520;
constexpr size_t kMaxCommandBytes = 1 << 20;
constexpr size_t kMaxBandBytes = 990;  // fits the older, narrower side band too
constexpr std::string_view kHexDigits = "0123456789abcdef";

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && text.find_first_not_of(kHexDigits) == text.npos;
}

// With its own four bytes. Nothing if those are no length.
std::optional<size_t> packet_length(std::string_view bytes) {
  size_t length = 0;
  const std::string_view digits = bytes.substr(0, kLengthBytes);
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), length, 16);
  if (error != std::errc() || end != digits.data() + digits.size() || length > kMaxPacketBytes) return {};
  return length;
}

std::string packet(std::string_view content) { return fmt::format("{:04x}{}", content.size() + kLengthBytes, content); }

std::string in_band(char band, std::string_view bytes) {
  std::string packets;
  for (size_t at = 0; at < bytes.size(); at += kMaxBandBytes)
    packets += packet(band + std::string(bytes.substr(at, kMaxBandBytes)));
  return packets;
}

// As git-check-ref-format(1) has it, so that no other name leads to the same file.
bool is_reference(std::string_view name) {
  const auto is_odd = [](char c) { return static_cast<uint8_t>(c) <= ' ' || contains("~^:?*[\\\x7f", c); };
  return name.starts_with("refs/") && is_utf8(name) && std::ranges::none_of(name, is_odd) && !contains(name, "..") &&
         !contains(name, "//") && !contains(name, "/.") && !name.ends_with('/');
}

Result<void> add_command(std::string_view line, PushCommands& commands) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (const size_t end = line.find('\0'); end != line.npos) {
    for (const std::string_view word : split(line.substr(end + 1), ' ')) commands.capabilities.emplace_back(word);
    line = line.substr(0, end);
  }
  const std::vector<std::string_view> words = split(line, ' ');
  if (words.size() == 2 && words[0] == "shallow" && is_object_id(words[1])) return {};
  if (words[0] == "push-cert") return invalid("a signed push cannot be judged; push with --no-signed");
  if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) || words[0].size() != words[1].size() ||
      !is_reference(words[2])) {
    return invalid("the push has a command that is not as git writes one");
  }
  const auto id_in = [](std::string_view id) { return id.find_first_not_of('0') == id.npos ? "" : std::string(id); };
  RefUpdate update{std::string(words[2]), id_in(words[0]), id_in(words[1])};
  if (update.to.empty()) update.kind = RefUpdate::Kind::remove;
  commands.updates.push_back(std::move(update));
  return {};
}

}  // namespace

Result<std::optional<PushCommands>> read_push_commands(std::string_view bytes) {
  PushCommands commands;
  for (size_t at = 0; at + kLengthBytes <= bytes.size();) {
    if (at > kMaxCommandBytes) return invalid("the push changes too many references to judge; push fewer at a time");
    const std::optional<size_t> length = packet_length(bytes.substr(at));
    if (length == 0U) return std::optional(std::move(commands));
    if (!length || *length <= kLengthBytes) return invalid("the push is not in git's protocol");
    if (at + *length > bytes.size()) break;
    TRY(add_command(bytes.substr(at + kLengthBytes, *length - kLengthBytes), commands));
    at += *length;
  }
  return std::optional<PushCommands>();
}

std::string push_refusal(const PushCommands& commands, std::string_view why) {
  const bool has_bands = includes(commands.capabilities, "side-band-64k");
  const std::string message = "Interlock: " + printable(shorten(why, 2000));
  std::string report = packet("unpack ok\n");
  for (const RefUpdate& update : commands.updates)
    report +=
        packet(fmt::format("ng {} {}\n", shorten(update.name, 4096), has_bands ? "refused by Interlock" : message));
  report += kFlush;
  return has_bands ? in_band('\2', message + "\n") + in_band('\1', report) + std::string(kFlush) : report;
}

Strings Advertisement::read(std::string_view bytes) {
  Strings ids;
  if (is_over_) return ids;
  unread_ += bytes;
  std::string_view rest = unread_;
  while (!is_over_ && rest.size() >= kLengthBytes) {
    const size_t digits = rest.find_first_not_of(kHexDigits);
    if (digits != rest.npos && rest[digits] == '\t' && is_object_id(rest.substr(0, digits))) {  // a dumb server's line
      const size_t end = rest.find('\n');
      is_over_ = end == rest.npos && rest.size() > kMaxPacketBytes;
      if (end == rest.npos) break;
      ids.emplace_back(rest.substr(0, digits));
      rest.remove_prefix(end + 1);
      continue;
    }
    const std::optional<size_t> length = packet_length(rest);
    if (digits == rest.npos && rest.size() <= 64 && length >= kLengthBytes) break;  // it may yet be such a line
    is_over_ = !length;
    if (!length || *length > rest.size()) break;
    if (*length > kLengthBytes) take_line(rest.substr(kLengthBytes, *length - kLengthBytes), ids);
    if (*length == 0 && has_references_ && !has_head_ && default_branch_.empty()) default_branch_ = "HEAD";
    rest.remove_prefix(std::max(*length, kLengthBytes));
  }
  unread_ = is_over_ ? "" : std::string(rest);
  return ids;
}

void Advertisement::take_line(std::string_view line, Strings& ids) {
  std::string text(trim(line));
  std::ranges::replace(text, '\0', ' ');
  const std::vector<std::string_view> words = split(text, ' ');
  is_over_ = is_one_of(words[0], "NAK ACK acknowledgments shallow-info wanted-refs packfile");
  if (!is_object_id(words[0])) return;
  has_references_ = true;
  has_head_ = has_head_ || (words.size() > 1 && words[1] == "HEAD");
  if (words[0].find_first_not_of('0') != words[0].npos) ids.emplace_back(words[0]);
  for (const std::string_view word : words) {
    const std::string_view value = word.substr(word.find(':') + 1);
    if (word.starts_with("peeled:") && is_object_id(value)) ids.emplace_back(value);
    if (word.starts_with("symref=HEAD:")) default_branch_ = value;
  }
}

Result<std::string> kind_of_object(std::string_view payload) {
  const size_t end = payload.find("\n\n");
  const std::vector<std::string_view> lines = split(payload.substr(0, end), '\n');
  auto line = lines.begin();
  const auto takes = [&](std::string_view name, bool (*is_valid)(std::string_view)) {
    if (line == lines.end() || !line->starts_with(name) || !is_valid(line->substr(name.size()))) return false;
    return ++line, true;
  };
  const auto is_person = [](std::string_view text) { return matches_wildcard("*<*> * *", text); };
  const auto is_word = [](std::string_view text) { return !text.empty() && !contains(text, ' '); };
  if (end != payload.npos && !contains(payload, '\0')) {
    if (takes("tree ", is_object_id)) {
      while (takes("parent ", is_object_id)) continue;
      if (takes("author ", is_person) && takes("committer ", is_person)) return "commit";
    } else if (takes("object ", is_object_id) && takes("type ", is_word) && takes("tag ", is_word) &&
               takes("tagger ", is_person)) {
      return "tag";
    }
  }
  return invalid("only a commit or a tag is signed with the user's key");
}

}  // namespace interlock::sandbox::git
