#include "sandbox/egress/connection.h"

#include "base/text/text.h"
#include "sandbox/egress/interception.h"
#include "sandbox/egress/tls_name.h"

namespace interlock::sandbox {
namespace {

using End = Traffic::End;

constexpr Millis kHeadTimeout = 30 * kSecond;
constexpr int kForbidden = 403;
constexpr int kBadGateway = 502;
constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";

}  // namespace

// A callback that does nothing once the connection has ended.
template <typename... Args>
auto Connection::bound(void (Connection::*method)(Args...)) {
  return [weak = weak_from_this(), method](Args... args) {
    const std::shared_ptr<Connection> self = weak.lock();
    if (self && self->phase_ != Phase::ended) (*self.*method)(std::move(args)...);
  };
}

Connection::Connection(net::Loop& loop, Gate& gate, std::shared_ptr<Supervisor> supervisor, Fd client)
    : loop_(loop),
      gate_(gate),
      supervisor_(std::move(supervisor)),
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
  note_movement();
  if (phase_ == Phase::head) return peer_gone();
  if (phase_ == Phase::relaying) send_outgoing();
}

void Connection::read_head() {
  Result<std::optional<net::RequestHead>> head = net::parse_request_head(outgoing_);
  if (head && !*head) return;
  const Result<ProxyRequest> wanted = head ? read_proxy_request(**head) : Result<ProxyRequest>(Failure(head.error()));
  if (!wanted) return refuse(400, End::refused, wanted.error().message);
  timer_.cancel();
  head_ = std::move(**head);
  wanted_ = *wanted;
  outgoing_.erase(0, head_.size);
  phase_ = Phase::connecting;
  leads_to_secrets() ? intercept() : gate_.when_labelled(bound(&Connection::judge));
}

// A plain request never gets a value, so it goes as any other does.
bool Connection::leads_to_secrets() const {
  return phase_ != Phase::head && !wanted_.url && !gate_.secrets().bound_to(wanted_.to).empty();
}

// Nothing that comes through this tunnel would be masked.
void Connection::secrets_changed() {
  if (leads_to_secrets()) cut("a secret was set for this destination");
}

bool Connection::seems_abandoned() const {
  const bool is_stuck = server_ && server_->queued() > 0;
  return is_stuck ? silence() > kSilenceWhileStuck : client_ended_ && silence() > kSilenceAfterEnd;
}

void Connection::intercept() {
  Result<std::shared_ptr<net::TlsStream>> secure =
      gate_.acceptor().accept(loop_, {client_, std::exchange(outgoing_, "")}, wanted_.to.host);
  if (!secure) return refuse(kBadGateway, End::unreachable, secure.error().message);
  client_->write(kEstablished);
  const auto successor = std::make_shared<Interception>(loop_, gate_, supervisor_, wanted_.to, std::move(*secure));
  phase_ = Phase::ended;
  gate_.forget(shared_from_this());
  gate_.keep(successor);
  successor->start();
}

void Connection::judge() {
  const auto cancelled = [weak = weak_from_this()] {
    const std::shared_ptr<Connection> self = weak.lock();
    return !self || self->phase_ == Phase::ended || self->client_ended_;
  };
  // Not `bound`: a ruling that comes too late still has to be closed in the record.
  supervisor_->judge(wanted_, cancelled, [self = shared_from_this()](Result<ConnectionDecision> ruling) {
    self->ruled(std::move(ruling));
  });
}

void Connection::ruled(Result<ConnectionDecision> ruling) {
  if (phase_ == Phase::ended) {
    if (ruling && !ruling_)
      supervisor_->connection_ended(wanted_, *ruling, {ruling->allowed() ? End::cut : End::refused});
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
  pending_ = dial(loop_, wanted_.to, *ruling_, !wanted_.url, bound(&Connection::dialled));
}

void Connection::dialled(Dialled dialled) {
  if (!dialled.stream) return refuse(dialled.status(), dialled.end, dialled.problem);
  server_ = std::move(dialled.stream);
  server_->start({bound(&Connection::server_sent), bound(&Connection::server_ended), bound(&Connection::adjust_reading),
                  bound(&Connection::server_gone)});
  gate_.admitted(*ruling_);
  phase_ = Phase::relaying;
  if (wanted_.url) {
    // The client wrote this before the ruling, so it holds nothing that the ruling did not know of.
    const std::string head = forwarded_head(head_, wanted_, ruling_->plain_get, ruling_->proxy);
    traffic_.sent += head.size();
    server_->write(head);
  } else {
    client_->write(kEstablished);
  }
  server_sent(dialled.early);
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
  traffic_.received += bytes.size();
  client_->write(bytes);
  adjust_reading();
}

void Connection::server_ended() {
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
  note_movement();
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
  if (ruling_) supervisor_->connection_ended(wanted_, *ruling_, traffic_);
  gate_.forget(self);
}

}  // namespace interlock::sandbox
