// No error here quotes the URL, which may hold a password.

#include "base/text/percent.h"
#include "base/url/host.h"

namespace interlock {
namespace {

constexpr size_t kMaxSchemeSize = 32;

// Gives each byte one spelling. Only the delimiters mean something else when escaped, so they stay as written.
std::string with_normal_escapes(std::string_view text) {
  constexpr std::string_view kDelimiters = "/&=+;";
  constexpr std::string_view kPlain = "-._~!$'()*,:@";
  constexpr std::string_view kHex = "0123456789ABCDEF";
  std::string normal;
  while (!text.empty()) {
    const std::optional<char> escaped = leading_escape(text);
    const char c = escaped.value_or(text[0]);
    text.remove_prefix(escaped ? 3 : 1);
    if (is_alnum(c) || contains(kPlain, c) || (!escaped && contains(kDelimiters, c))) {
      normal += c;
    } else {
      const auto byte = static_cast<uint8_t>(c);
      normal += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return normal;
}

// `path` is empty or starts with "/".
Result<std::string> without_dot_segments(std::string_view path) {
  std::string resolved;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment == "/..") {
      // A server that merges slashes first would climb one level further.
      if (resolved.ends_with('/')) return invalid("a URL cannot have \"..\" after \"//\"");
      if (!resolved.empty()) resolved.resize(resolved.rfind('/'));
    }
    if (segment != "/.." && segment != "/.") {
      resolved += segment;
    } else if (path.empty()) {
      resolved += '/';
    }
  }
  return resolved.empty() ? "/" : resolved;
}

Result<Endpoint> parse_authority(std::string_view authority, std::string_view scheme) {
  if (contains(authority, '@'))
    return invalid("a URL cannot have a user name or password; leave out the part up to '@'");
  if (!authority.starts_with('[') && std::ranges::count(authority, ':') > 1) {
    return invalid("put an IPv6 address in brackets");
  }
  if (authority.ends_with(":0")) return invalid("a URL cannot have port 0");
  return Endpoint::parse(authority, usual_port(scheme));
}

}  // namespace

uint16_t usual_port(std::string_view scheme) {
  static constexpr std::pair<std::string_view, uint16_t> kPorts[] = {
      {"http", 80},       {"https", 443},       {"ws", 80},       {"wss", 443},     {"ftp", 21},     {"ftps", 990},
      {"ssh", 22},        {"sftp", 22},         {"scp", 22},      {"git", 9418},    {"git+ssh", 22}, {"git+http", 80},
      {"git+https", 443}, {"svn", 3690},        {"svn+ssh", 22},  {"rsync", 873},   {"telnet", 23},  {"tftp", 69},
      {"gopher", 70},     {"dict", 2628},       {"smtp", 25},     {"smtps", 465},   {"imap", 143},   {"imaps", 993},
      {"pop3", 110},      {"pop3s", 995},       {"ldap", 389},    {"ldaps", 636},   {"smb", 445},    {"mqtt", 1883},
      {"amqp", 5672},     {"amqps", 5671},      {"redis", 6379},  {"rediss", 6379}, {"mysql", 3306}, {"mongodb", 27017},
      {"postgres", 5432}, {"postgresql", 5432}, {"socks5", 1080}, {"socks5h", 1080}};
  for (const auto& [name, port] : kPorts) {
    if (name == scheme) return port;
  }
  return 0;
}

bool has_scheme(std::string_view text) {
  if (text.empty() || !is_letter(text[0])) return false;
  const auto in_scheme = [](char c) { return is_alnum(c) || c == '+' || c == '-' || c == '.'; };
  size_t size = 1;
  while (size < std::min(text.size(), kMaxSchemeSize) && in_scheme(text[size])) ++size;
  return text.substr(size).starts_with("://");
}

Result<Url> Url::parse(std::string_view text) {
  if (!has_scheme(text)) return invalid("a URL starts with a scheme, such as https://");
  if (contains(text, '\\')) return invalid("a URL cannot have a backslash; write %5C");
  // Browsers drop tabs and line breaks, so ".\t." would climb a level there and not here. They drop final spaces too.
  const auto is_control = [](char c) { return static_cast<uint8_t>(c) < 0x20 || c == 0x7f; };
  if (std::ranges::any_of(text, is_control)) return invalid("a URL cannot have a control character");
  if (text.ends_with(' ')) return invalid("a URL cannot end in a space; write %20");

  Url url;
  url.scheme = lower(text.substr(0, text.find(':')));
  text = text.substr(0, text.find('#')).substr(url.scheme.size() + 3);
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  TRY_SET(url.endpoint, parse_authority(authority, url.scheme));
  text.remove_prefix(authority.size());

  const size_t question = text.find('?');
  TRY_SET(url.target, without_dot_segments(with_normal_escapes(text.substr(0, question))));
  if (question != text.npos) url.target += '?' + with_normal_escapes(text.substr(question + 1));
  return url;
}

std::string Url::text() const {
  return scheme + "://" + (endpoint.port == usual_port(scheme) ? endpoint.host.text() : endpoint.text()) + target;
}

}  // namespace interlock
