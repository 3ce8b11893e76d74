#include "sandbox/egress/dial.h"

#include "net/socket/local_ports.h"
#include "sandbox/filters/address_filter.h"
#include "sandbox/filters/rewrite.h"

namespace interlock::sandbox {
namespace {

net::Addresses loopback_addresses() { return {*Host::parse("127.0.0.1")->address(), *Host::parse("::1")->address()}; }

// Such as the console, or a port that another sandbox has published. No setting opens these.
bool is_interlocks_own(const net::Addresses& addresses, uint16_t port) {
  if (!net::is_own_server(port)) return false;
  const Result<net::Addresses> own = net::own_addresses();
  return !own || std::ranges::any_of(addresses, [&](const IpAddress& address) { return is_local(address, *own); });
}

// It owns all that calls it back.
class Dialler {
 public:
  enum class Aim { connection, tunnel, addresses };

  Dialler(net::Loop& loop, Endpoint to, ConnectionDecision decision, Aim aim, std::function<void(Dialled)> done)
      : loop_(loop),
        to_(std::move(to)),
        decision_(std::move(decision)),
        aim_(aim),
        done_(std::move(done)),
        pending_(loop.defer([this] { begin(); })) {}

 private:
  void begin() {
    if (decision_.route) return connect(net::Addresses{*decision_.route->host.address()});
    // A company proxy looks names up itself, so there is no address that we could check and then connect to.
    if (decision_.proxy && !to_.host.address() && !to_.host.is_loopback()) return check_addresses(net::Addresses());
    // Only now, since a name that is looked up has already left the machine.
    resolve(to_.host, &Dialler::check_addresses);
  }

  void resolve(const Host& host, void (Dialler::*then)(Result<net::Addresses>)) {
    if (host.text() == "localhost") return (this->*then)(loopback_addresses());
    if (host.address()) return (this->*then)(net::Addresses{*host.address()});
    pending_ = net::resolve(loop_, host.text(),
                            [this, then](Result<net::Addresses> addresses) { (this->*then)(std::move(addresses)); });
  }

  void check_addresses(Result<net::Addresses> addresses) {
    const Result<net::Addresses> own = net::own_addresses();
    if (!own || !addresses) return fail((own ? addresses : own).error().message);
    for (const IpAddress& address : *addresses) {
      if (const auto objection = objection_to(address, *own, decision_.internal)) {
        return fail(fmt::format("{} leads to {}; if that is meant, list it in `internal` or `routes` under [network]",
                                to_.host.text(), *objection),
                    Traffic::End::refused);
      }
    }
    if (decision_.proxy) return resolve(decision_.proxy->endpoint.host, &Dialler::connect);
    connect(std::move(addresses));
  }

  void connect(Result<net::Addresses> addresses) {
    if (!addresses) return fail(addresses.error().message);
    const Endpoint& next = decision_.route ? *decision_.route : decision_.proxy ? decision_.proxy->endpoint : to_;
    if (is_interlocks_own(*addresses, next.port))
      return fail(fmt::format("port {} is Interlock's own, which no sandbox may reach", next.port),
                  Traffic::End::refused);
    if (aim_ == Aim::addresses) return finish({.addresses = std::move(*addresses), .port = next.port});
    pending_ = net::connect_tcp(loop_, std::move(*addresses), next.port,
                                [this](Result<Fd> socket) { connected(std::move(socket)); });
  }

  void connected(Result<Fd> socket) {
    if (!socket) return fail(to_.text() + ": " + socket.error().message);
    stream_ = net::Stream::adopt(loop_, std::move(*socket));
    if (aim_ != Aim::tunnel || !decision_.proxy) return finish({std::move(stream_)});
    const auto hung_up = [this] { fail("the company proxy hung up"); };
    stream_->start({.data = [this](std::string_view bytes) { read_answer(bytes); }, .end = hung_up, .broken = hung_up});
    stream_->write(forwarded_head({"CONNECT", "", "HTTP/1.1"}, {to_}, false, decision_.proxy));
  }

  void read_answer(std::string_view bytes) {
    answer_ += bytes;
    const size_t end = answer_.find("\r\n\r\n");
    if (end == answer_.npos && answer_.size() <= net::kMaxHeadBytes) return;
    const std::string status = answer_.substr(0, answer_.find('\r'));
    if (end == answer_.npos || !status.starts_with("HTTP/1.") || status.find(" 2") != status.find(' '))
      return fail("the company proxy answered " + printable(shorten(status, 100)));
    finish({std::move(stream_), answer_.substr(end + 4)});
  }

  void fail(std::string problem, Traffic::End end = Traffic::End::unreachable) {
    if (stream_) stream_->close();
    finish({.end = end, .problem = std::move(problem)});
  }

  // `done` may drop this.
  void finish(Dialled dialled) { std::exchange(done_, nullptr)(std::move(dialled)); }

  net::Loop& loop_;
  Endpoint to_;
  ConnectionDecision decision_;
  Aim aim_;
  std::function<void(Dialled)> done_;
  net::Pending pending_;
  std::shared_ptr<net::Stream> stream_;
  std::string answer_;  // of the company proxy
};

}  // namespace

net::Pending dial(net::Loop& loop, const Endpoint& to, const ConnectionDecision& decision, bool tunnel,
                  std::function<void(Dialled)> done) {
  const Dialler::Aim aim = tunnel ? Dialler::Aim::tunnel : Dialler::Aim::connection;
  return std::make_shared<Dialler>(loop, to, decision, aim, std::move(done));
}

net::Pending locate(net::Loop& loop, const Endpoint& to, ConnectionDecision decision,
                    std::function<void(Dialled)> done) {
  decision.proxy.reset();
  return std::make_shared<Dialler>(loop, to, std::move(decision), Dialler::Aim::addresses, std::move(done));
}

}  // namespace interlock::sandbox
