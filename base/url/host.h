// The one reading of hosts and URLs, shared by the rules and by whatever connects. Libraries disagree about odd
// spellings (backslashes, userinfo, 0x7f.1), so those are refused instead of guessed at.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/result.h"

namespace interlock {

// An IPv6 address, or an IPv4 one in its mapped form (::ffff:a.b.c.d).
using IpAddress = std::array<uint8_t, 16>;

class Host {
 public:
  // An ASCII name, a dotted-decimal IPv4 address, or an IPv6 address with or without brackets.
  static Result<Host> parse(std::string_view text);

  // One spelling for each host: lower case, no final dot, IPv6 shortened and in brackets, mapped IPv4 as IPv4.
  const std::string& text() const { return text_; }
  const std::optional<IpAddress>& address() const { return address_; }
  // "localhost", 127.0.0.0/8, ::1, and the unspecified addresses, which reach the same place.
  bool is_loopback() const;

  bool operator==(const Host&) const = default;

 private:
  std::string text_;
  std::optional<IpAddress> address_;
};

struct Endpoint {
  Host host;
  uint16_t port = 0;

  // HOST:PORT, or HOST alone if there is a default. Port 0 is accepted.
  static Result<Endpoint> parse(std::string_view text, std::optional<uint16_t> default_port = {});
  std::string text() const;

  bool operator==(const Endpoint&) const = default;
};

// The port that a lower-case scheme implies, or 0.
uint16_t usual_port(std::string_view scheme);
// Whether `text` starts with "SCHEME://".
bool has_scheme(std::string_view text);

struct Url {
  std::string scheme;  // lower case
  Endpoint endpoint;   // with the scheme's usual port if none was given, or 0 if it has none
  std::string target;  // path and query in one spelling, starting with "/"; no fragment

  // SCHEME://HOST[:PORT][/PATH][?QUERY][#FRAGMENT]
  static Result<Url> parse(std::string_view text);
  // Equal for two spellings of one URL: case of scheme and host, a usual port, a final dot, escapes in the target.
  std::string text() const;

  bool operator==(const Url&) const = default;
};

}  // namespace interlock
