#include "rules/shell/words/addresses.h"

namespace interlock::rules::shell {
namespace {

constexpr std::string_view kSchemeEnd = "://";

size_t authority_start(const Field& field) {
  return has_scheme(field) ? field.text.find(kSchemeEnd) + kSchemeEnd.size() : 0;
}

}  // namespace

Destination unknown_destination(std::string_view text) { return {Destination::Kind::unknown, shorten(text, 256)}; }

bool has_scheme(const Field& field) {
  const std::string_view start = field.start();
  const size_t end = start.find(kSchemeEnd);
  const auto in_scheme = [](char c) { return is_alnum(c) || contains("+.-", c); };
  return end != start.npos && end > 0 && std::ranges::all_of(start.substr(0, end), in_scheme);
}

Destination url_destination(const Field& field, bool plain_get) {
  if (field.known()) return Destination::of_url(field.text, plain_get, "http");
  const size_t slash = field.start().find('/', authority_start(field));
  if (field.splits || slash == std::string_view::npos) return unknown_destination(field.text);
  const std::optional<Endpoint> endpoint =
      Destination::of_url(field.text.substr(0, slash + 1), false, "http").endpoint();
  return endpoint ? Destination::of_host(endpoint->host.text(), endpoint->port) : unknown_destination(field.text);
}

Destination host_destination(const Field& field, uint16_t port) {
  if (!field.known()) return unknown_destination(field.text);
  const size_t start = authority_start(field);
  const std::string_view rest = std::string_view(field.text).substr(start);
  std::string_view authority = rest.substr(0, rest.find('/'));
  // A database's URL may name another host in its query.
  const bool ambiguous = std::ranges::count(rest, '@') != std::ranges::count(authority, '@') ||
                         std::ranges::count(authority, '@') > 1 || authority.find_first_of("\\?# ") != rest.npos ||
                         contains(lower(rest.substr(authority.size())), "host");
  authority.remove_prefix(authority.find('@') + 1);
  if (ambiguous) return unknown_destination(authority);
  if (const Result<Url> url = Url::parse(field.text.substr(0, start) + std::string(authority));
      url && url->endpoint.port != 0) {
    return Destination::of_host(url->endpoint.host.text(), url->endpoint.port);
  }
  const Result<Endpoint> endpoint = Endpoint::parse(authority, port);
  return endpoint ? Destination::of_host(endpoint->host.text(), endpoint->port) : Destination::of_host(authority, port);
}

std::optional<Destination> remote_destination(const Field& field, uint16_t port) {
  if (has_scheme(field)) return host_destination(field, port);
  const std::string_view start = field.start();
  const size_t colon = start.find(':', contains(start, "]:") ? start.find("]:") : 0);
  if (field.kind == Field::Kind::beneath || start.find('/') < colon) return {};
  if (colon == start.npos) {
    // What is not known may hold the colon, unless a slash is written before any.
    const bool local = field.known() || field.text.find('/') < field.text.find(':');
    return local ? std::nullopt : std::optional(unknown_destination(field.text));
  }
  constexpr uint16_t kRsyncPort = 873;
  return host_destination({std::string(start.substr(0, colon))},
                          start.substr(colon).starts_with("::") ? kRsyncPort : port);
}

}  // namespace interlock::rules::shell
