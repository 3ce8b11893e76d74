// The one client that bench/speed.py drives every server with. Each connection sends its next request when the last is
// answered.
//
// usage: load rpc|http SOCKET FILE CLIENTS REQUESTS
//
// Each line of FILE is a text that the answer must hold, a tab, and a request. It prints the figures as JSON.

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/os/files.h"
#include "base/text/text.h"
#include "bench/timing.h"
#include "net/unix/unix_socket.h"

namespace interlock::bench {
namespace {

constexpr int kPatienceMillis = 60'000;

struct Exchange {
  std::string_view expected;
  std::string request;
};

struct Client {
  Fd socket;
  const Exchange* exchange = nullptr;
  double sent_at = 0;
  std::string answer;
};

std::string framed(std::string_view body, bool is_http) {
  if (!is_http) return fmt::format("{}\n", body);
  return fmt::format("POST /v1/data/bench/verdict HTTP/1.1\r\nHost: bench\r\nContent-Length: {}\r\n\r\n{}", body.size(),
                     body);
}

class Load {
 public:
  Load(std::string_view lines, bool is_http) {
    for (const std::string_view line : split(trim(lines), '\n')) {
      const size_t tab = line.find('\t');
      exchanges_.push_back({line.substr(0, tab), framed(line.substr(tab + 1), is_http)});
    }
  }

  Result<Json> run(const std::string& socket, size_t clients, size_t requests) {
    const Fd poll(::epoll_create1(EPOLL_CLOEXEC));
    std::vector<Client> all(std::min(clients, requests));
    for (Client& client : all) {
      TRY_SET(client.socket, net::connect_unix(socket));
      epoll_event wanted{.events = EPOLLIN, .data = {.ptr = &client}};
      if (::epoll_ctl(poll.get(), EPOLL_CTL_ADD, client.socket.get(), &wanted) != 0)
        return system_failure("watch", socket);
    }
    const double start = now_micros();
    for (Client& client : all) TRY(send(client));
    std::array<epoll_event, 64> ready{};
    while (times_.size() < requests) {
      const int count = ::epoll_wait(poll.get(), ready.data(), ready.size(), kPatienceMillis);
      if (count <= 0) return unavailable("the server does not answer");
      for (int i = 0; i < count; ++i) TRY(receive(*static_cast<Client*>(ready[i].data.ptr), requests));
    }
    const double seconds = (now_micros() - start) / 1e6;
    return spread_of(times_).set("per_second", static_cast<int64_t>(static_cast<double>(requests) / seconds));
  }

 private:
  Result<void> send(Client& client) {
    client.exchange = &exchanges_[sent_++ % exchanges_.size()];
    client.answer.clear();
    client.sent_at = now_micros();
    return write_all(client.socket.get(), client.exchange->request);
  }

  Result<void> receive(Client& client, size_t requests) {
    std::array<char, 8192> buffer;
    const ssize_t size = ::read(client.socket.get(), buffer.data(), buffer.size());
    if (size <= 0) return unavailable("the server closed the connection");
    client.answer.append(buffer.data(), size);
    // In both protocols an answer ends with one line of JSON.
    if (!client.answer.ends_with("}\n")) return {};
    times_.push_back(now_micros() - client.sent_at);
    if (!contains(client.answer, client.exchange->expected))
      return invalid("expected {} and got {}", client.exchange->expected, client.answer);
    return sent_ < requests ? send(client) : Result<void>();
  }

  std::vector<Exchange> exchanges_;
  std::vector<double> times_;
  size_t sent_ = 0;
};

Result<Json> measure(const Strings& words) {
  if (words.size() != 5) return invalid("usage: load rpc|http SOCKET FILE CLIENTS REQUESTS");
  TRY_SET(const std::string lines, read_file(words[2], kMaxInputBytes));
  return Load(lines, words[0] == "http")
      .run(words[1], parse_count(words[3]).value_or(1), parse_count(words[4]).value_or(1));
}

}  // namespace
}  // namespace interlock::bench

int main(int argc, char** argv) { return interlock::bench::report(interlock::bench::measure, argc, argv); }
