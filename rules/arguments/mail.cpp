#include "rules/arguments/mail.h"

#include "base/url/host.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxMailboxSize = 128;
constexpr std::string_view kMailto = "mailto:";
constexpr std::string_view kSeparators = ",;\r\n";

// `text` is in lower case.
std::optional<std::string> one_address(std::string_view text) {
  if (text.starts_with(kMailto)) text.remove_prefix(kMailto.size());
  const size_t at = text.find('@');
  if (at == text.npos || !is_mailbox(text.substr(0, at))) return {};
  const Result<Host> host = Host::parse(text.substr(at + 1));
  // A name without a dot is completed by the sender's own server, to we know not what.
  if (!host || host->address() || !contains(host->text(), '.')) return {};
  return std::string(text.substr(0, at + 1)) + host->text();
}

// The quoted string, comment, <address> or word at the start of `text`. Empty if it is malformed.
std::string_view first_token(std::string_view text) {
  const size_t bracket = std::string_view("\"(<").find(text[0]);
  if (bracket == text.npos) return text.substr(0, text.find_first_of(" \t,;\"()<>"));
  const size_t close = text.find("\")>"[bracket], 1);
  return text.substr(0, close == text.npos ? 0 : close + 1);
}

std::string_view inside(std::string_view token) { return trim(token.substr(1, token.size() - 2)); }

// Mail programs repeat an address as its display name. Any other "@" there is a disguise.
bool is_honest_name(std::string_view name, std::string_view address) {
  const size_t begin = name.find_first_not_of("\"' ");
  return !contains(name, '@') || name.substr(begin, name.find_last_not_of("\"' ") + 1 - begin) == address;
}

bool read_line(std::string_view line, Strings& addresses) {
  std::string name;       // the display name that waits for its <address>
  bool separated = true;  // no address since the last comma
  while (!(line = trim(line)).empty()) {
    if (contains(kSeparators, line[0])) {
      // A word on its own is a local recipient to many servers.
      if (!name.empty()) return false;
      separated = true;
      line.remove_prefix(1);
      continue;
    }
    const std::string_view token = first_token(line);
    if (token.empty()) return false;
    line.remove_prefix(token.size());
    if (token[0] == '(') {
      if (inside(token).find_first_of("@(<\"") != token.npos) return false;
    } else if (token[0] == '<' || (token[0] != '"' && contains(token, '@'))) {
      const std::optional<std::string> address = one_address(token[0] == '<' ? inside(token) : token);
      if (!address || (token[0] == '<' ? !is_honest_name(name, *address) : !name.empty())) return false;
      addresses.push_back(*address);
      name.clear();
      separated = false;
    } else {
      // A colon starts a group or a header, and "a@b.example .c.example" is one address to some parsers.
      if (token[0] != '"' && (contains(token, ':') || (!separated && token[0] == '.'))) return false;
      name += token;
    }
  }
  return name.empty();
}

// Some text, an "@", and a name that ends in letters: not "@ann" or "pkg@1.2.3".
bool has_mail_domain(std::string_view item) {
  const size_t at = item.rfind('@');
  if (at == item.npos || at == 0 || item.find_first_of("/:", at) != item.npos) return false;
  std::string_view domain = item.substr(at + 1);
  if (domain.ends_with('.')) domain.remove_suffix(1);
  const size_t dot = domain.rfind('.');
  return domain.starts_with('[') || (dot != domain.npos && dot + 1 < domain.size() && !is_digit(domain[dot + 1]));
}

// One word, NAME <ADDRESS>, HEADER: VALUE, or words that each hold an "@".
bool resembles_item(std::string_view item) {
  const std::vector<std::string_view> words = split(item, ' ');
  if (words.size() == 1 || words[0].ends_with(':') || (item.ends_with('>') && has_mail_domain(item))) return true;
  if (item.starts_with('"') || item.ends_with(')')) return has_mail_domain(item);
  return std::ranges::all_of(words, [](std::string_view word) { return word.empty() || contains(word, '@'); });
}

}  // namespace

bool is_mailbox(std::string_view text) {
  // A leading "-" would be an option to sendmail.
  return !text.empty() && text.size() <= kMaxMailboxSize && text[0] != '-' && text[0] != '.' &&
         std::ranges::all_of(text, [](char c) { return is_alnum(c) || contains("._+-'=#&~", c); });
}

std::optional<Strings> mail_addresses(std::string_view list) {
  // Escapes and encoded words can hide an "@" or a quote from us that other software then sees.
  if (contains(list, '\\') || contains(list, "=?")) return {};
  const std::string text = lower(list);
  Strings addresses;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    const auto is_control = [](char c) { return static_cast<uint8_t>(c) < 0x20 && c != '\t'; };
    if (std::ranges::any_of(line, is_control) || !read_line(line, addresses)) return {};
  }
  if (addresses.empty()) return {};
  return addresses;
}

bool resembles_mail_addresses(std::string_view text) {
  if (lower(text.substr(0, kMailto.size())) == kMailto) return true;
  if (text.starts_with('{') || !contains(text, '@')) return false;
  bool has_address = false;
  while (!text.empty()) {
    const size_t size = std::min(text.find_first_of(kSeparators), text.size() - 1) + 1;
    const std::string_view item = trim(text.substr(0, contains(kSeparators, text[size - 1]) ? size - 1 : size));
    text.remove_prefix(size);
    if (!resembles_item(item)) return false;
    has_address = has_address || has_mail_domain(item);
  }
  return has_address;
}

}  // namespace interlock::rules
