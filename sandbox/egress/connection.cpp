#include "sandbox/egress/connection.h"

#include "base/text.h"
#include "sandbox/egress/address_filter.h"
#include "sandbox/egress/tls_name.h"

namespace interlock::sandbox {
namespace {

using End = Traffic::End;

constexpr size_t kMaxBuffered = 256 << 10;
constexpr Millis kHeadTimeout = 30 * kSecond;
constexpr int kForbidden = 403;
constexpr int kBadGateway = 502;

}  // namespace

// A callback that does nothing once the connection has ended.
template <typename... Args>
auto Connection::bound(void (Connection::*method)(Args...)) {
  return [weak = weak_from_this(), method](Args... args) {
    const std::shared_ptr<Connection> self = weak.lock();
    if (self && self->phase_ != Phase::ended) (*self.*method)(std::move(args)...);
  };
}

Connection::Connection(net::Loop& loop, Gate& gate, std::shared_ptr<Overseer> overseer, Fd client)
    : loop_(loop),
      gate_(gate),
      overseer_(std::move(overseer)),
      client_(net::Stream::adopt(loop, std::move(client))),
      timer_(loop) {}

void Connection::start() {
  timer_.set(kHeadTimeout, bound(&Connection::timed_out));
  client_->start({bound(&Connection::client_sent), bound(&Connection::client_ended), bound(&Connection::adjust_reading),
                  bound(&Connection::peer_gone)});
}

void Connection::client_sent(std::string_view bytes) {
  outgoing_ += bytes;
  if (phase_ == Phase::head) read_head();
  if (phase_ == Phase::relaying) send_outgoing();
  adjust_reading();
}

void Connection::client_ended() {
  client_ended_ = true;
  if (phase_ == Phase::head) return peer_gone();
  if (phase_ == Phase::relaying) send_outgoing();
}

void Connection::read_head() {
  Result<std::optional<net::RequestHead>> head = net::parse_request_head(outgoing_);
  if (head && !*head) return;
  const Result<Wanted> wanted = head ? read_wanted(**head) : Result<Wanted>(Failure(head.error()));
  if (!wanted) return refuse(400, End::refused, wanted.error().message);
  timer_.cancel();
  head_ = std::move(**head);
  wanted_ = *wanted;
  outgoing_.erase(0, head_.size);
  phase_ = Phase::connecting;
  gate_.when_labelled(bound(&Connection::judge));
}

void Connection::judge() {
  const auto cancelled = [weak = weak_from_this()] {
    const std::shared_ptr<Connection> self = weak.lock();
    return !self || self->phase_ == Phase::ended || self->client_ended_;
  };
  // Not `bound`: a ruling that comes too late still has to be closed in the record.
  overseer_->judge(wanted_, cancelled,
                   [self = shared_from_this()](Result<Ruling> ruling) { self->ruled(std::move(ruling)); });
}

void Connection::ruled(Result<Ruling> ruling) {
  if (phase_ == Phase::ended) {
    if (ruling && !ruling_)
      overseer_->connection_ended(wanted_, *ruling, {ruling->allowed() ? End::cut : End::refused});
    return;
  }
  if (!ruling) return refuse(503, End::cut, ruling.error().message);
  epoch_ = gate_.epoch();
  if (phase_ == Phase::relaying) {
    if (!ruling->allowed()) return cut(ruling->refusal);
    return gate_.when_labelled(bound(&Connection::release_outgoing));
  }
  ruling_ = std::move(*ruling);
  if (!ruling_->allowed()) return refuse(kForbidden, End::refused, ruling_->refusal);
  if (ruling_->route) return connect(net::Addresses{*ruling_->route->host.address()});
  // A company proxy looks names up itself, so there is no address that we could check and then connect to.
  if (ruling_->proxy && !wanted_.to.host.address() && !wanted_.to.host.is_loopback())
    return check_addresses(net::Addresses());
  // Only now, since a name that is looked up has already left the machine.
  resolve(wanted_.to.host, &Connection::check_addresses);
}

void Connection::resolve(const Host& host, void (Connection::*then)(Result<net::Addresses>)) {
  if (host.address()) return (this->*then)(net::Addresses{*host.address()});
  pending_ = net::resolve(loop_, host.text(), bound(then));
}

void Connection::check_addresses(Result<net::Addresses> addresses) {
  const Result<net::Addresses> own = net::own_addresses();
  if (!own || !addresses) return refuse(kBadGateway, End::unreachable, (own ? addresses : own).error().message);
  for (const IpAddress& address : *addresses) {
    if (const auto objection = objection_to(address, *own, ruling_->internal)) {
      return refuse(kForbidden, End::refused,
                    fmt::format("{} leads to {}; if that is meant, list it in `internal` or `routes` under [network]",
                                wanted_.to.host.text(), *objection));
    }
  }
  if (ruling_->proxy) return resolve(ruling_->proxy->endpoint.host, &Connection::connect);
  connect(std::move(addresses));
}

void Connection::connect(Result<net::Addresses> addresses) {
  if (!addresses) return refuse(kBadGateway, End::unreachable, addresses.error().message);
  const Endpoint& next = ruling_->route ? *ruling_->route : ruling_->proxy ? ruling_->proxy->endpoint : wanted_.to;
  pending_ = net::connect_tcp(loop_, std::move(*addresses), next.port, bound(&Connection::connected));
}

void Connection::connected(Result<Fd> socket) {
  if (!socket) return refuse(kBadGateway, End::unreachable, wanted_.to.text() + ": " + socket.error().message);
  server_ = net::Stream::adopt(loop_, std::move(*socket));
  server_->start({bound(&Connection::server_sent), bound(&Connection::server_ended), bound(&Connection::adjust_reading),
                  bound(&Connection::server_gone)});
  gate_.admitted(*ruling_);
  if (wanted_.url || ruling_->proxy) {
    // The client wrote this before the ruling, so it holds nothing that the ruling did not know of.
    const std::string head = forwarded_head(head_, wanted_, ruling_->bare, ruling_->proxy);
    traffic_.sent += wanted_.url ? head.size() : 0;
    server_->write(head);
  }
  if (wanted_.url || !ruling_->proxy) begin_relay("");
}

void Connection::read_proxy_answer(std::string_view bytes) {
  proxy_answer_ += bytes;
  const size_t end = proxy_answer_.find("\r\n\r\n");
  if (end == proxy_answer_.npos && proxy_answer_.size() <= net::kMaxHeadBytes) return;
  const std::string status = proxy_answer_.substr(0, proxy_answer_.find('\r'));
  if (end == proxy_answer_.npos || !status.starts_with("HTTP/1.") || status.find(" 2") != status.find(' ')) {
    return refuse(kBadGateway, End::unreachable, "the company proxy answered " + printable(shorten(status, 100)));
  }
  begin_relay(std::exchange(proxy_answer_, "").substr(end + 4));
}

void Connection::begin_relay(std::string_view early) {
  phase_ = Phase::relaying;
  if (!wanted_.url) client_->write("HTTP/1.1 200 Connection established\r\n\r\n");
  server_sent(early);
  send_outgoing();
}

void Connection::send_outgoing() {
  // What follows the one request that was judged goes nowhere.
  if (wanted_.url && head_.body_bytes) outgoing_.resize(std::min<uint64_t>(outgoing_.size(), *head_.body_bytes));
  if (waiting_ || (!outgoing_.empty() && !opening_is_acceptable())) return;
  if (!outgoing_.empty()) {
    waiting_ = true;
    return gate_.when_labelled(bound(&Connection::release_outgoing));
  }
  if (client_ended_) server_->finish_writing();
  end_if_done();
}

void Connection::release_outgoing() {
  if (outgoing_.empty()) return end_if_done();  // the server has gone meanwhile
  if (epoch_ != gate_.epoch()) return judge();
  waiting_ = false;
  if (wanted_.url && head_.body_bytes) *head_.body_bytes -= outgoing_.size();
  traffic_.sent += outgoing_.size();
  server_->write(std::exchange(outgoing_, ""));
  adjust_reading();
  send_outgoing();
}

bool Connection::opening_is_acceptable() {
  if (wanted_.url || opening_checked_) return true;
  const Opening opening = read_opening(outgoing_);
  if (opening.kind == Opening::Kind::incomplete) {
    if (client_ended_) peer_gone();
    return false;
  }
  const Result<Host> named = Host::parse(opening.name);
  if (opening.kind == Opening::Kind::malformed) {
    finish(End::refused, "the tunnel began with a malformed TLS hello");
  } else if (!opening.name.empty() && (!named || *named != wanted_.to.host)) {
    finish(End::refused, fmt::format("the TLS name {} differs from the tunnel's target", shorten(opening.name, 255)));
  } else {
    opening_checked_ = true;
  }
  return opening_checked_;
}

void Connection::server_sent(std::string_view bytes) {
  if (phase_ == Phase::connecting) return read_proxy_answer(bytes);
  traffic_.received += bytes.size();
  client_->write(bytes);
  adjust_reading();
}

void Connection::server_ended() {
  if (phase_ == Phase::connecting) return refuse(kBadGateway, End::unreachable, "the company proxy hung up");
  server_ended_ = true;
  client_->finish_writing();
  end_if_done();
}

// However long a side takes to read what is queued for it.
void Connection::end_if_done() {
  if (!server_ended_ || client_->queued() > 0) return;
  if (wanted_.url || (client_ended_ && outgoing_.empty() && server_->queued() == 0)) peer_gone();
}

void Connection::server_gone() {
  client_ended_ = true;  // nothing that it sends can go anywhere now
  outgoing_.clear();
  server_ended();
}

void Connection::adjust_reading() {
  client_->set_reading(outgoing_.size() + (server_ ? server_->queued() : 0) < kMaxBuffered);
  if (server_) server_->set_reading(client_->queued() < kMaxBuffered);
  end_if_done();
}

void Connection::refuse(int status, End end, const std::string& why) {
  if (phase_ != Phase::relaying) client_->write(net::text_response(status, "Interlock: " + why + "\n"));
  finish(end, why);
}

void Connection::finish(End end, std::string problem) {
  if (std::exchange(phase_, Phase::ended) == Phase::ended) return;
  const std::shared_ptr<Connection> self = shared_from_this();
  timer_.cancel();
  pending_.reset();
  client_->close_after_writing();
  if (server_) end == End::closed ? server_->close_after_writing() : server_->close();
  traffic_.end = end;
  traffic_.problem = std::move(problem);
  if (ruling_) overseer_->connection_ended(wanted_, *ruling_, traffic_);
  gate_.forget(*this);
}

}  // namespace interlock::sandbox
