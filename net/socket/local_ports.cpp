#include "net/socket/local_ports.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>

namespace interlock::net {
namespace {

std::mutex own_servers_mutex;
std::map<int, uint16_t> own_servers;  // by descriptor

// 0 unless it is a listening TCP socket.
uint16_t listening_port(int socket) {
  int listens = 0;
  socklen_t size = sizeof(listens);
  sockaddr_in6 address{};  // either family has its port in the same place
  socklen_t address_size = sizeof(address);
  if (::getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0 ||
      ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &address_size) != 0) {
    return 0;
  }
  return address.sin6_family == AF_INET || address.sin6_family == AF_INET6 ? ntohs(address.sin6_port) : 0;
}

bool serves_loopback(const inet_diag_msg& server) {
  const auto* words = server.id.idiag_src;
  const auto is_ipv4_one = [](uint32_t word) { return word == INADDR_ANY || word == htonl(INADDR_LOOPBACK); };
  if (server.idiag_family == AF_INET) return is_ipv4_one(words[0]);
  if (words[0] != 0 || words[1] != 0) return false;
  return words[2] == htonl(0xffff) ? is_ipv4_one(words[3]) : words[2] == 0 && ntohl(words[3]) <= 1;
}

// As sock_diag(7) describes. /proc/net/tcp would go through every connection, which takes milliseconds.
void add_servers(const Fd& link, uint8_t family, std::set<uint16_t>& ports) {
  const struct {
    nlmsghdr head;
    inet_diag_req_v2 body;
  } request{{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
            {family, IPPROTO_TCP, 0, 0, 1U << TCP_LISTEN}};
  if (::send(link.get(), &request, sizeof(request), 0) < 0) return;
  std::array<char, 32 << 10> buffer;
  while (true) {
    const ssize_t size = ::recv(link.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) return;
    nlmsghdr head{};
    for (size_t at = 0; at < static_cast<size_t>(size); at += NLMSG_ALIGN(head.nlmsg_len)) {
      std::memcpy(&head, &buffer[at], sizeof(head));
      inet_diag_msg server{};
      if (head.nlmsg_type != SOCK_DIAG_BY_FAMILY || head.nlmsg_len < sizeof(head) + sizeof(server)) return;
      std::memcpy(&server, &buffer[at + sizeof(head)], sizeof(server));
      if (serves_loopback(server)) ports.insert(ntohs(server.id.idiag_sport));
    }
  }
}

}  // namespace

std::set<uint16_t> loopback_servers() {
  const Fd link(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  std::set<uint16_t> ports;
  add_servers(link, AF_INET, ports);
  add_servers(link, AF_INET6, ports);
  std::erase_if(ports, is_own_server);
  return ports;
}

void note_own_server(const Fd& socket) {
  const std::lock_guard lock(own_servers_mutex);
  own_servers[socket.get()] = listening_port(socket.get());
}

bool is_own_server(uint16_t port) {
  const std::lock_guard lock(own_servers_mutex);
  return std::ranges::any_of(
      own_servers, [&](const auto& server) { return server.second == port && listening_port(server.first) == port; });
}

}  // namespace interlock::net
