#include "sandbox/filters/tls_name.h"

#include <cstdint>

namespace interlock::sandbox {
namespace {

constexpr size_t kMaxStartBytes = 64 << 10;
constexpr uint8_t kFirstContentType = 20;
constexpr uint8_t kHandshake = 22;
constexpr uint8_t kLastContentType = 24;
constexpr size_t kClientHello = 1;
constexpr size_t kServerName = 0;

// Big-endian fields, as RFC 8446 lays them out. Reading past the end gives nothing and clears `ok`.
struct Reader {
  std::string_view rest;
  bool ok = true;

  std::string_view take(size_t size) {
    ok = ok && size <= rest.size();
    const std::string_view bytes = ok ? rest.substr(0, size) : "";
    rest = ok ? rest.substr(size) : "";
    return bytes;
  }
  size_t number(size_t width) {
    size_t value = 0;
    for (const char byte : take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  // A field that starts with its own length.
  std::string_view sized(size_t width) { return take(number(width)); }
};

TunnelStart read_hello(std::string_view body) {
  Reader hello{body};
  hello.take(2 + 32);  // version and random
  hello.sized(1);      // session
  hello.sized(2);      // ciphers
  hello.sized(1);      // compression
  Reader extensions{hello.rest.empty() ? "" : hello.sized(2)};
  TunnelStart start{TunnelStart::Kind::hello};
  while (!extensions.rest.empty()) {
    const size_t type = extensions.number(2);
    Reader content{extensions.sized(2)};
    if (type != kServerName) continue;
    Reader names{content.sized(2)};
    // With two names, we and the server might each take a different one.
    if (!start.name.empty() || names.number(1) != 0) return {TunnelStart::Kind::malformed};
    start.name = names.sized(2);
    if (start.name.empty() || !names.rest.empty() || !content.rest.empty()) return {TunnelStart::Kind::malformed};
  }
  return hello.ok && extensions.ok && hello.rest.empty() ? start : TunnelStart{TunnelStart::Kind::malformed};
}

}  // namespace

TunnelStart read_tunnel_start(std::string_view bytes) {
  if (bytes.empty()) return {};
  const auto first = static_cast<uint8_t>(bytes[0]);
  if (first < kFirstContentType || first > kLastContentType) return {TunnelStart::Kind::not_tls};
  if (bytes.size() < 2) return {};
  if (bytes[1] != 3) return {TunnelStart::Kind::not_tls};

  // A hello may be split over several records. Some servers would skip a record of another type before it.
  Reader records{bytes};
  std::string handshake;
  while (!records.rest.empty()) {
    if (records.number(1) != kHandshake) return {TunnelStart::Kind::malformed};
    records.take(2);
    handshake += records.sized(2);
    Reader message{handshake};
    if (!handshake.empty() && message.number(1) != kClientHello) return {TunnelStart::Kind::malformed};
    const std::string_view body = message.sized(3);
    if (message.ok) return read_hello(body);
  }
  return {bytes.size() > kMaxStartBytes ? TunnelStart::Kind::malformed : TunnelStart::Kind::incomplete};
}

}  // namespace interlock::sandbox
