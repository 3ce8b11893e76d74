#include "sandbox/guest/network/redirect.h"

#include <net/if.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

// The kernel's headers must follow the C library's.
#include <linux/netfilter/nf_nat.h>
#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/rtnetlink.h>

#include "sandbox/channel/network.h"

namespace interlock::sandbox::guest {
namespace {

// Padded, as both netlink and iptables want.
template <typename T>
std::string packed(const T& value, size_t alignment = 8) {
  std::string bytes(reinterpret_cast<const char*>(&value), sizeof(value));
  bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
  return bytes;
}

// A match and a target have the same header.
std::string extension(std::string_view name, const std::string& data) {
  xt_entry_target header{};
  header.u.user.target_size = static_cast<uint16_t>(sizeof(header) + data.size());
  name.copy(header.u.user.name, name.size());
  return packed(header) + data;
}

std::string accept_target() { return extension(XT_STANDARD_TARGET, packed(-NF_ACCEPT - 1)); }

std::string redirect_target(uint16_t port) {
  nf_nat_ipv4_multi_range_compat ranges{};
  ranges.rangesize = 1;
  ranges.range[0].flags = NF_NAT_RANGE_PROTO_SPECIFIED;
  ranges.range[0].min.all = ranges.range[0].max.all = htons(port);
  return extension("REDIRECT", packed(ranges));
}

// TCP to a network, and to one port unless that is 0.
struct Packets {
  uint32_t address = 0;
  uint32_t mask = 0;
  uint16_t port = 0;
};

class NatTable {
 public:
  void add(const std::optional<Packets>& packets, const std::string& target) {
    ipt_entry entry{};
    std::string match;
    if (packets) {
      entry.ip.proto = IPPROTO_TCP;
      entry.ip.dst.s_addr = htonl(packets->address);
      entry.ip.dmsk.s_addr = htonl(packets->mask);
      if (packets->port != 0) match = extension("tcp", packed(xt_tcp{{0, UINT16_MAX}, {packets->port, packets->port}}));
    }
    entry.target_offset = static_cast<uint16_t>(sizeof(entry) + match.size());
    entry.next_offset = static_cast<uint16_t>(entry.target_offset + target.size());
    entries_ += packed(entry) + match + target;
    ++count_;
  }

  // The rules since the last chain's end are this hook's, and it accepts what they leave.
  void end_chain(size_t hook) {
    starts_[hook] = start_;
    ends_[hook] = size();
    hooks_ |= 1U << hook;
    add({}, accept_target());
    start_ = size();
  }

  std::string finish() {
    add({}, extension(XT_ERROR_TARGET, packed(std::array<char, XT_FUNCTION_MAXNAMELEN>{XT_ERROR_TARGET})));
    ipt_replace head{"nat", hooks_, count_, size()};
    std::ranges::copy(starts_, head.hook_entry);
    std::ranges::copy(ends_, head.underflow);
    return packed(head) + entries_;
  }

 private:
  uint32_t size() const { return static_cast<uint32_t>(entries_.size()); }

  std::string entries_;
  std::array<uint32_t, NF_INET_NUMHOOKS> starts_{};
  std::array<uint32_t, NF_INET_NUMHOOKS> ends_{};
  uint32_t start_ = 0;
  uint32_t hooks_ = 0;
  uint32_t count_ = 0;
};

std::string route_attribute(uint16_t type, uint32_t value) {
  return packed(rtattr{RTA_LENGTH(sizeof(value)), type}, 4) + packed(value, 4);
}

std::string half_route(uint32_t address, uint32_t device) {
  const rtmsg route{AF_INET, 1, 0, 0, RT_TABLE_MAIN, RTPROT_BOOT, RT_SCOPE_LINK, RTN_UNICAST};
  return packed(route, 4) + route_attribute(RTA_DST, htonl(address)) + route_attribute(RTA_OIF, device);
}

bool create(int link, uint16_t type, const std::string& body) {
  const nlmsghdr head{static_cast<uint32_t>(NLMSG_LENGTH(body.size())), type, NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK};
  const std::string request = packed(head, 4) + body;
  struct {
    nlmsghdr head;
    int error;
  } answer{};
  if (::send(link, request.data(), request.size(), 0) < 0 || ::recv(link, &answer, sizeof(answer), 0) < 0) return false;
  errno = -answer.error;
  return answer.error == 0;
}

}  // namespace

bool route_everything() {
  const int link = ::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  const uint32_t device = ::if_nametoindex("lo");
  // Many programs ask for no IPv4 address while the machine has none but 127.0.0.1.
  const std::string second_address =
      packed(ifaddrmsg{AF_INET, 32, 0, RT_SCOPE_HOST, device}, 4) + route_attribute(IFA_LOCAL, htonl(kResolverAddress));
  // In two halves, since gVisor takes no default route without a gateway.
  const bool is_routed = create(link, RTM_NEWADDR, second_address) &&
                         create(link, RTM_NEWROUTE, half_route(0, device)) &&
                         create(link, RTM_NEWROUTE, half_route(1U << 31, device));
  ::close(link);
  return is_routed;
}

bool redirect(int raw, std::span<const uint16_t> host_ports, uint16_t own_port) {
  NatTable table;
  table.end_chain(NF_INET_PRE_ROUTING);
  table.end_chain(NF_INET_LOCAL_IN);
  if (own_port != 0) table.add(Packets{kOwnLoopback, UINT32_MAX, own_port}, redirect_target(own_port));
  for (const uint16_t port : host_ports)
    table.add(Packets{INADDR_LOOPBACK, UINT32_MAX, port}, redirect_target(kProxyPort));
  table.add(Packets{INADDR_LOOPBACK & IN_CLASSA_NET, IN_CLASSA_NET}, accept_target());
  table.add(Packets{}, redirect_target(kProxyPort));
  table.end_chain(NF_INET_LOCAL_OUT);
  table.end_chain(NF_INET_POST_ROUTING);
  const std::string bytes = table.finish();
  if (::setsockopt(raw, SOL_IP, IPT_SO_SET_REPLACE, bytes.data(), static_cast<socklen_t>(bytes.size())) == 0)
    return true;
  return errno == EINVAL && !host_ports.empty() && redirect(raw, host_ports.first(host_ports.size() * 7 / 8), own_port);
}

std::optional<sockaddr_in> intended_for(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof(address);
  if (::getsockopt(socket, SOL_IP, SO_ORIGINAL_DST, &address, &size) != 0) return {};
  return address;
}

}  // namespace interlock::sandbox::guest
