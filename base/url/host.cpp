#include "base/url/host.h"

#include <arpa/inet.h>

#include "base/text/percent.h"

namespace interlock {
namespace {

constexpr size_t kMaxNameSize = 253;
constexpr size_t kMaxLabelSize = 63;
constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_hex(char c) { return hex_value(c) >= 0; }
bool is_ipv4(const IpAddress& address) {
  return std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), address.begin());
}

// Browsers and resolvers read a name that ends in such a label as an address, each by its own rules.
bool is_number(std::string_view label) {
  if (label.starts_with("0x")) return std::ranges::all_of(label.substr(2), is_hex);
  return !label.empty() && std::ranges::all_of(label, is_digit);
}

Result<IpAddress> parse_ipv4(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  IpAddress address{};
  std::ranges::copy(kMappedPrefix, address.begin());
  for (size_t i = 0; i < 4; ++i) {
    const std::optional<uint64_t> part = parts.size() == 4 ? parse_count(parts[i]) : std::nullopt;
    if (!part || *part > 255) return invalid("write an IPv4 address as four numbers up to 255, without leading zeros");
    address[kMappedPrefix.size() + i] = static_cast<uint8_t>(*part);
  }
  return address;
}

Result<IpAddress> parse_ipv6(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (contains(text, '%')) return invalid("an IPv6 address cannot have a zone");
  // inet_pton would stop at a NUL and accept what came before.
  const bool plain = std::ranges::all_of(text, [](char c) { return is_hex(c) || c == ':' || c == '.'; });
  IpAddress address{};
  if (!plain || inet_pton(AF_INET6, std::string(text).c_str(), address.data()) != 1) {
    return invalid("the host is neither a name nor an IPv6 address");
  }
  return address;
}

std::string address_text(const IpAddress& address) {
  if (is_ipv4(address)) return fmt::format("{}.{}.{}.{}", address[12], address[13], address[14], address[15]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  return fmt::format("[{}]", text.data());
}

Result<void> check_name(std::string_view name) {
  if (name.size() > kMaxNameSize) return invalid("a host name has at most {} characters", kMaxNameSize);
  if (!std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '-' || c == '_' || c == '.'; })) {
    return invalid("a host name has only ASCII letters, digits, '-', '_' and '.'; write other letters in xn-- form");
  }
  if (name.starts_with('-')) return invalid("a host name cannot start with '-'");
  for (const std::string_view label : split(name, '.')) {
    if (label.empty() || label.size() > kMaxLabelSize) {
      return invalid("each part of a host name has 1 to {} characters", kMaxLabelSize);
    }
  }
  return {};
}

}  // namespace

Result<Host> Host::parse(std::string_view text) {
  if (text.empty()) return invalid("the host is missing");
  if (text.size() > kMaxNameSize + 1) return invalid("a host name has at most {} characters", kMaxNameSize);
  Host host;
  if (contains(text, ':')) {
    TRY_SET(host.address_, parse_ipv6(text));
  } else {
    host.text_ = lower(text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0)));
    TRY(check_name(host.text_));
    if (is_number(split(host.text_, '.').back())) {
      TRY_SET(host.address_, parse_ipv4(text));
    }
  }
  if (host.address_) host.text_ = address_text(*host.address_);
  return host;
}

bool Host::is_loopback() const {
  if (address_ && is_ipv4(*address_)) return text_.starts_with("127.") || text_ == "0.0.0.0";
  return text_ == "localhost" || text_ == "[::1]" || text_ == "[::]";
}

Result<Endpoint> Endpoint::parse(std::string_view text, std::optional<uint16_t> default_port) {
  // Every colon of an IPv6 address without brackets is its own.
  const size_t colon = text.rfind(':');
  const bool has_port = colon != text.npos && (text.find(':') == colon || text.substr(0, colon).ends_with(']'));
  TRY_SET(Host host, Host::parse(has_port ? text.substr(0, colon) : text));
  if (!has_port) {
    if (!default_port) return invalid("the port is missing; write {}:PORT", host.text());
    return Endpoint{std::move(host), *default_port};
  }
  const std::optional<uint64_t> port = parse_count(text.substr(colon + 1));
  if (!port || *port > UINT16_MAX) return invalid("a port is a number up to 65535, without leading zeros");
  return Endpoint{std::move(host), static_cast<uint16_t>(*port)};
}

std::string Endpoint::text() const { return fmt::format("{}:{}", host.text(), port); }

}  // namespace interlock
