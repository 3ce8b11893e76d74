#include "sandbox/filters/address_filter.h"

#include "base/text/text.h"

namespace interlock::sandbox {
namespace {

struct Block {
  IpAddress start;
  int bits = 0;

  bool holds(const IpAddress& address) const {
    for (int bit = 0; bit < bits; ++bit) {
      if (((address[bit / 8] ^ start[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
  }
};

constexpr Block v4(uint8_t a, uint8_t b, uint8_t c, uint8_t d, int bits) {
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d}, 96 + bits};
}

struct Range {
  Block block;
  std::string_view what;
  bool may_be_internal = false;
};

constexpr std::string_view kMetadata = "a link-local or metadata address";
constexpr std::string_view kLoopback = "a loopback address";
constexpr std::string_view kPrivate = "a private address";
constexpr std::string_view kReserved = "a reserved address";

// From IANA's registries of special-purpose addresses, and the clouds' metadata services. The first match counts.
constexpr Range kRanges[] = {
    {v4(169, 254, 0, 0, 16), kMetadata},
    {v4(100, 100, 100, 200, 32), kMetadata},
    {v4(168, 63, 129, 16, 32), kMetadata},
    {{{0xfd, 0x00, 0x0e, 0xc2}, 32}, kMetadata},
    {{{0xfd, 0x20, 0x00, 0xce}, 32}, kMetadata},
    {{{0xfe, 0x80}, 10}, kMetadata},
    {v4(127, 0, 0, 0, 8), kLoopback, true},
    {{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 128}, kLoopback, true},
    {v4(10, 0, 0, 0, 8), kPrivate, true},
    {v4(172, 16, 0, 0, 12), kPrivate, true},
    {v4(192, 168, 0, 0, 16), kPrivate, true},
    {v4(100, 64, 0, 0, 10), kPrivate, true},
    {v4(198, 18, 0, 0, 15), kPrivate, true},
    {{{0xfc}, 7}, kPrivate, true},
    {v4(0, 0, 0, 0, 8), kReserved},
    {v4(192, 0, 0, 0, 24), kReserved},
    {v4(192, 0, 2, 0, 24), kReserved},
    {v4(192, 88, 99, 0, 24), kReserved},
    {v4(198, 51, 100, 0, 24), kReserved},
    {v4(203, 0, 113, 0, 24), kReserved},
    {v4(224, 0, 0, 0, 3), kReserved},
    {{{0x20, 0x01}, 23}, kReserved},
    {{{0x20, 0x01, 0x0d, 0xb8}, 32}, kReserved},
    {{{0x3f, 0xff}, 20}, kReserved},
};

constexpr Block kIpv4 = v4(0, 0, 0, 0, 0);
constexpr Block kGlobalIpv6 = {{0x20}, 3};
constexpr Block kNat64 = {{0x00, 0x64, 0xff, 0x9b}, 96};
constexpr Block kSixToFour = {{0x20, 0x02}, 16};

// The IPv4 address that a translated one ends up at; any other as it is.
IpAddress untranslated(const IpAddress& address) {
  if (!kNat64.holds(address) && !kSixToFour.holds(address)) return address;
  const size_t at = kNat64.holds(address) ? 12 : 2;
  return v4(address[at], address[at + 1], address[at + 2], address[at + 3], 32).start;
}

}  // namespace

std::optional<std::string_view> objection_to(const IpAddress& address, const std::vector<IpAddress>& own,
                                             bool internal) {
  const IpAddress reached = untranslated(address);
  for (const Range& range : kRanges) {
    if (!range.block.holds(reached)) continue;
    if (internal && range.may_be_internal) return {};
    return range.what;
  }
  if (!kIpv4.holds(reached) && !kGlobalIpv6.holds(reached)) return kReserved;
  if (!internal && (includes(own, reached) || includes(own, address))) return "one of this machine's own addresses";
  return {};
}

bool is_local(const IpAddress& address, const std::vector<IpAddress>& own) {
  const bool is_unspecified = address == IpAddress() || address == kIpv4.start;
  return is_unspecified || includes(own, address) || objection_to(address, own, false) == kLoopback;
}

}  // namespace interlock::sandbox
