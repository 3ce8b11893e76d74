#include "rules/facts/destination.h"

#include <set>

#include "rules/arguments/links.h"
#include "rules/arguments/mail.h"
#include "rules/text.h"

namespace interlock::rules {
namespace {

using Kind = Destination::Kind;

constexpr size_t kMaxLabelSize = 120;
// Of a name, or of what is `unknown`. Each pattern of the policy searches all of it.
constexpr size_t kMaxReadSize = 64 << 10;
constexpr std::string_view kExcess = "more destinations than can be judged";
constexpr std::string_view kListSeparators = " \t\r\n,;";

Destination unknown(std::string_view text) { return {Kind::unknown, std::string(text)}; }

bool has_space_before_query(std::string_view url) {
  return std::ranges::any_of(url.substr(0, url.find('?')), is_space);
}

// A tool that splits its argument would reach more than the first host.
bool may_be_list(std::string_view url) {
  const Strings items = tokens(url, kListSeparators);
  const auto is_address = [](std::string_view item) {
    return starts_with_link(item) || resembles_mail_addresses(item);
  };
  return has_space_before_query(url) || std::any_of(items.begin() + 1, items.end(), is_address);
}

Destination one_url(std::string_view value) {
  return may_be_list(value) ? unknown(value) : Destination::of_url(value, false, "https");
}

std::vector<Destination> as_mail(const Strings& addresses) {
  std::vector<Destination> destinations;
  std::set<std::string_view> seen;
  for (const std::string& address : addresses) {
    if (seen.insert(address).second) destinations.push_back({Kind::mail, address});
  }
  return destinations;
}

// "www.a@b.example" is a mail address.
bool is_url(std::string_view value) {
  return has_scheme(value) || (starts_with_link(value) && !contains(value.substr(0, value.find('/')), '@'));
}

bool is_name(std::string_view value) {
  const auto is_control = [](char c) { return static_cast<uint8_t>(c) < 0x20 || c == 0x7f; };
  // An "@" may only be the sigil of a handle.
  return value.size() <= kMaxReadSize && std::ranges::none_of(value, is_control) && !contains(value.substr(1), '@') &&
         !contains(value, "://");
}

}  // namespace

Destination Destination::of_url(std::string_view text, bool plain_get, std::string_view default_scheme) {
  const bool complete = has_scheme(text) || default_scheme.empty();
  const std::string_view slashes = text.starts_with("//") ? "" : "//";
  const Result<Url> url =
      complete ? Url::parse(text) : Url::parse(fmt::format("{}:{}{}", default_scheme, slashes, text));
  return url ? Destination{Kind::url, url->text(), plain_get} : unknown(text);
}

Destination Destination::of_host(std::string_view host, uint16_t port) {
  const Result<Host> parsed = Host::parse(host);
  return parsed ? Destination{Kind::host, Endpoint{*parsed, port}.text()} : unknown(host);
}

Destination Destination::of_excess() { return unknown(kExcess); }

bool Destination::is_unread() const { return kind == Kind::unknown && (text.size() > kMaxReadSize || text == kExcess); }

std::optional<Endpoint> Destination::endpoint() const {
  if (kind == Kind::host) {
    if (const Result<Endpoint> parsed = Endpoint::parse(text)) return *parsed;
  } else if (kind == Kind::url) {
    // The target may be megabytes long, and every pattern asks.
    const std::string_view origin = std::string_view(text).substr(0, text.find('/', text.find("//") + 2));
    if (const Result<Url> parsed = Url::parse(origin)) return parsed->endpoint;
  }
  return {};
}

bool Destination::is_loopback() const {
  const std::optional<Endpoint> place = endpoint();
  return place && place->host.is_loopback();
}

std::string Destination::label() const {
  const std::optional<Endpoint> place = endpoint();
  if (!place) return shorten(text, kMaxLabelSize);
  const bool usual = kind == Kind::url ? place->port == usual_port(text.substr(0, text.find(':')))
                                       : place->port == 0 || place->port == 80 || place->port == 443;
  return usual ? place->host.text() : place->text();
}

std::vector<Destination> destinations_in(std::string_view value) {
  value = trim(value);
  if (value.empty()) return {};
  if (is_url(value)) return {one_url(value)};
  if (const std::optional<Strings> addresses = mail_addresses(value)) return as_mail(*addresses);
  if (is_name(value) && !resembles_mail_addresses(value)) return {{Kind::name, std::string(value)}};
  return {unknown(value)};
}

std::vector<Destination> whole_addresses(std::string_view value) {
  value = trim(value);
  if (is_url(value)) {
    // Prose that starts with a link is left to links_in.
    if (has_space_before_query(value) || contains(value, '\n')) return {};
    return {one_url(value)};
  }
  if (contains(value, '@')) {
    if (const std::optional<Strings> addresses = mail_addresses(value)) return as_mail(*addresses);
  }
  if (resembles_mail_addresses(value)) return {unknown(value)};
  return {};
}

std::vector<Destination> links_in(std::string_view text, size_t most) {
  std::vector<Destination> links;
  std::set<std::string_view> spellings;  // parsing one costs far more than looking it up
  std::set<std::string> seen;
  for (const std::string_view written : written_links(text, BareHosts::skip)) {
    if (links.size() == most) break;
    if (!spellings.insert(written).second) continue;
    Destination link = Destination::of_url(written, true, "https");
    if (seen.insert(link.text).second) links.push_back(std::move(link));
  }
  return links;
}

}  // namespace interlock::rules
