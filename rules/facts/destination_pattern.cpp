#include <arpa/inet.h>

#include "base/text/percent.h"
#include "rules/arguments/mail.h"
#include "rules/facts/destination.h"
#include "rules/text.h"

namespace interlock::rules {
namespace {

using Kind = Destination::Kind;

constexpr std::string_view kNamePrefix = "name:";

// HOST or *.NAME, in its one spelling.
Result<std::string> parse_hosts(std::string_view text) {
  const bool subdomains = text.starts_with("*.");
  if (subdomains) text.remove_prefix(2);
  if (text.starts_with('*') && text.size() > 1) {
    return invalid("write \"*.{0}\" for its subdomains, and \"{0}\" for the host itself", printable(text.substr(1)));
  }
  if (text.starts_with('.')) return invalid("write \"*{}\" for its subdomains", printable(text));
  if (contains(text, '*')) return invalid("in a host, * can only be the whole first part, as in \"*.books.example\"");
  TRY_SET(const Host host, Host::parse(text));
  if (subdomains && host.address()) return invalid("an address has no subdomains; leave out the \"*.\"");
  return (subdomains ? "*." : "") + host.text();
}

// Whether a server that decodes slashes, or drops ";parameters", would find a ".." that Url did not resolve.
bool hides_dot_segment(std::string_view url) {
  const std::string_view path = url.substr(0, url.find('?'));
  return contains_any(path, {"..%2F", "..%5C", "%2F..", "%5C..", "/..;", "/..%", "%252E", "%252e"});
}

// As a lenient server reads it: escapes undone, slashes merged, in any case.
std::string loosely(std::string_view url) {
  std::string loose = lower(percent_decoded(url));
  loose.erase(std::unique(loose.begin(), loose.end(), [](char a, char b) { return a == '/' && b == '/'; }),
              loose.end());
  return loose;
}

bool is_same_host(std::string_view hosts, std::string_view word) {
  while (word.ends_with('.')) word.remove_suffix(1);
  if (word.empty()) return false;
  if (matches_wildcard(hosts, word)) return true;
  if (word[0] == '[') {
    const Result<Host> host = Host::parse(word);
    return host && host->text() == hosts;
  }
  // inet_aton reads the forms that Host refuses, such as 0x7f.1, as most programs do.
  in_addr address{};
  std::array<char, INET_ADDRSTRLEN> text{};
  return is_digit(word[0]) && inet_aton(std::string(word).c_str(), &address) != 0 &&
         inet_ntop(AF_INET, &address, text.data(), text.size()) != nullptr && hosts == text.data();
}

bool shows_host(std::string_view hosts, std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[') {
      const std::string_view address = text.substr(at, INET6_ADDRSTRLEN + 2);
      const size_t end = std::min(address.find(']'), address.find('%'));
      if (end != text.npos && is_same_host(hosts, std::string(address.substr(0, end)) + ']')) return true;
    }
    const size_t begin = at;
    while (at < text.size() && (is_alnum(text[at]) || contains(".-_", text[at]))) ++at;
    if (is_same_host(hosts, text.substr(begin, at - begin))) return true;
  }
  return false;
}

bool is_list(std::string_view name) { return name.find_first_of(",;") != name.npos; }

// What cannot be a host, an address or a list of those: "#general", "@ann", "4711", "Acme Supplies".
bool is_plainly_a_name(std::string_view text) {
  if (text.empty() || text.find_first_of(".,;:/*") != text.npos || contains(text.substr(1), '@')) return false;
  return contains("#@+", text[0]) || contains(text, ' ') || std::ranges::all_of(text, is_digit);
}

// In lower case. An IBAN is the same with and without the spaces that it is printed with.
std::string folded_name(std::string_view text) {
  std::string name = lower(text);
  const bool is_account = name.size() > 4 && !is_digit(name[0]) && !is_digit(name[1]) && is_digit(name[2]) &&
                          is_digit(name[3]) && std::ranges::count_if(name, is_digit) >= 8;
  if (is_account) std::erase(name, ' ');
  return name;
}

// A tool's argument does not say whether "api.example" or "api.example/v1" is a name or a place, so it is both.
Destination as_place(std::string_view name) { return Destination::of_url(folded_name(name), false, "https"); }

}  // namespace

Result<DestinationPattern> DestinationPattern::parse(std::string_view text) {
  if (text == "*") return DestinationPattern();
  if (text.starts_with(kNamePrefix) || is_plainly_a_name(text)) {
    if (text.starts_with(kNamePrefix)) text.remove_prefix(kNamePrefix.size());
    DestinationPattern pattern;
    pattern.kind_ = Kind::name;
    pattern.pattern_ = folded_name(trim(text));
    if (pattern.pattern_.empty()) return invalid("write the name after \"name:\", or \"name:*\" for any");
    return pattern;
  }
  if (has_scheme(text)) return parse_url(text);
  if (contains(text, "://")) return invalid("write the scheme out, as in \"https://\", or give the host alone");
  if (std::ranges::any_of(text, is_space) || contains(text, ',')) {
    return invalid("give each destination as its own entry, without spaces; for a name, write \"name:{}\"",
                   printable(text));
  }
  if (contains(text, '/')) {
    const Result<Host> host = Host::parse(text.substr(0, text.find('/')));
    if (host && host->address() && parse_count(text.substr(text.find('/') + 1))) {
      return invalid("address ranges are not supported; list each address");
    }
    return invalid("a path needs a scheme; write \"https://{}\", or the host alone", printable(text));
  }
  return contains(text, '@') ? parse_mail(text) : parse_host(text);
}

Result<DestinationPattern> DestinationPattern::parse_host(std::string_view text) {
  DestinationPattern pattern;
  pattern.kind_ = Kind::host;
  pattern.ports_ = {80, 443};
  const size_t colon = text.rfind(':');
  if (colon != text.npos && !text.ends_with(']')) {
    if (text.find(':') != colon && !text.starts_with('[')) return invalid("put an IPv6 address in brackets");
    const std::string_view written = text.substr(colon + 1);
    const uint16_t port = port_in(written);
    if (written != "*" && port == 0) return invalid("a port is 1 to 65535, or * for any");
    pattern.ports_.assign(written == "*" ? 0 : 1, port);
    text = text.substr(0, colon);
  }
  TRY_SET(pattern.host_, parse_hosts(text));
  return pattern;
}

Result<DestinationPattern> DestinationPattern::parse_url(std::string_view text) {
  DestinationPattern pattern;
  pattern.kind_ = Kind::url;
  pattern.is_prefix_ = text.ends_with('*');
  if (pattern.is_prefix_) text.remove_suffix(1);
  if (contains(text, '*'))
    return invalid("in a URL, * can only come last; for subdomains write \"*.HOST\", with no scheme");
  if (contains(text, '#')) return invalid("a fragment is never sent; leave out the part from '#'");
  if (pattern.is_prefix_ && text.find_first_of("/?", text.find("//") + 2) == text.npos) {
    return invalid("put a slash between the host and the *, as in \"https://api.example/*\"");
  }
  // The letter keeps the last dot of "/.*" from being resolved as a whole segment.
  TRY_SET(const Url url, Url::parse(std::string(text) + (pattern.is_prefix_ ? "x" : "")));
  if (contains(text.substr(0, text.find('?')), ' '))
    return invalid("give each URL as its own entry, and write a space as %20");
  pattern.host_ = url.endpoint.host.text();
  pattern.pattern_ = url.text();
  if (pattern.is_prefix_) pattern.pattern_.pop_back();
  return pattern;
}

Result<DestinationPattern> DestinationPattern::parse_mail(std::string_view text) {
  DestinationPattern pattern;
  pattern.kind_ = Kind::mail;
  pattern.pattern_ = lower(text.substr(0, text.find('@')));
  const std::string_view domain = text.substr(pattern.pattern_.size() + 1);
  if (pattern.pattern_.empty()) {
    return invalid("write \"*{0}\" for a mail domain, or \"name:{0}\" for a handle", printable(text));
  }
  std::string sample = pattern.pattern_;
  std::ranges::replace(sample, '*', 'x');
  if (!is_mailbox(sample)) return invalid("write the address alone, as in \"ann@corp.example\"");
  TRY_SET(pattern.host_, domain == "*" ? Result<std::string>("*") : parse_hosts(domain));
  return pattern;
}

bool DestinationPattern::matches(const Destination& destination) const {
  const std::string_view text = destination.text;
  if (kind_ == Kind::unknown) return !destination.is_loopback();
  if (destination.kind == Kind::name && (kind_ == Kind::host || kind_ == Kind::url)) {
    // An entry without a dot may be a payee, and "acme/x" is then not "acme".
    if (kind_ == Kind::host && !contains(host_, '.')) return folded_name(text) == host_;
    return text.find_first_of(",;# ") == text.npos && matches(as_place(text));
  }
  if (kind_ == Kind::host) {
    const std::optional<Endpoint> place = destination.endpoint();
    return place && matches_wildcard(host_, place->host.text()) && (ports_.empty() || includes(ports_, place->port));
  }
  if (destination.kind != kind_) return false;
  if (kind_ == Kind::url) return is_prefix_ ? text.starts_with(pattern_) && !hides_dot_segment(text) : text == pattern_;
  if (kind_ == Kind::mail) {
    const size_t at = text.find('@');
    return matches_wildcard(pattern_, text.substr(0, at)) && matches_wildcard(host_, text.substr(at + 1));
  }
  // The * of "DE89*" must not take in a second account after a comma.
  if (is_list(text) && pattern_ != "*") return lower(text) == pattern_;
  return matches_wildcard(pattern_, folded_name(text));
}

bool matches_any(const std::vector<DestinationPattern>& patterns, const Destination& destination) {
  return std::ranges::any_of(patterns, [&](const DestinationPattern& pattern) { return pattern.matches(destination); });
}

bool DestinationPattern::may_match(const Destination& destination) const {
  if (matches(destination)) return true;
  if (kind_ == Kind::name) {
    if (destination.kind != Kind::name && destination.kind != Kind::unknown) return false;
    std::string names = lower(destination.text);
    std::ranges::replace_if(names, [](char c) { return c == ';' || c == '\n'; }, ',');
    return std::ranges::any_of(split(names, ','),
                               [&](auto name) { return matches_wildcard(pattern_, folded_name(trim(name))); });
  }
  if (destination.kind == Kind::name) {
    return kind_ == Kind::host ? shows_host(host_, lower(destination.text)) : may_match(as_place(destination.text));
  }
  if (destination.kind == Kind::unknown) {
    if (kind_ == Kind::mail && !contains(destination.text, '@')) return false;
    // Both readings: "%de" is an escape in a URL, and the start of a domain in "x%dev.example@corp.example".
    const std::string text = lower(destination.text);
    return shows_host(host_, text) || shows_host(host_, lower(percent_decoded(text)));
  }
  const std::optional<Endpoint> place = destination.endpoint();
  if (!place || !matches_wildcard(host_, place->host.text())) return false;
  if (kind_ == Kind::host) return place->port == 0;
  if (kind_ != Kind::url || destination.kind != Kind::url) return false;
  const std::string loose = loosely(destination.text);
  return hides_dot_segment(destination.text) ||
         (is_prefix_ ? loose.starts_with(loosely(pattern_)) : loose == loosely(pattern_));
}

}  // namespace interlock::rules
