#include "sandbox/egress/passthrough.h"

#include "sandbox/egress/interception.h"
#include "sandbox/filters/rewrite.h"
#include "sandbox/filters/tls_name.h"

namespace interlock::sandbox {
namespace {

constexpr Millis kHeadTimeout = 30 * kSecond;
constexpr int kForbidden = 403;
constexpr int kBadGateway = 502;
constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";

}  // namespace

Passthrough::Passthrough(Proxy& proxy, Fd client, Origin origin)
    : Connection(proxy), client_(net::Stream::adopt(proxy.loop_, std::move(client))), origin_(std::move(origin)) {}

void Passthrough::start() {
  client_->start({bound(&Passthrough::client_sent), bound(&Passthrough::client_ended),
                  bound(&Passthrough::adjust_reading), bound(&Passthrough::peer_gone)});
  origin_.request ? begin(*origin_.request) : timer_.set(kHeadTimeout, bound(&Passthrough::timed_out));
}

void Passthrough::client_sent(std::string_view bytes) {
  outgoing_ += bytes;
  if (phase_ == Phase::head) read_head();
  if (phase_ == Phase::relaying) send_outgoing();
  adjust_reading();
}

void Passthrough::client_ended() {
  client_ended_ = true;
  note_movement();
  if (phase_ == Phase::head) return peer_gone();
  if (phase_ == Phase::relaying) send_outgoing();
}

void Passthrough::read_head() {
  Result<std::optional<net::RequestHead>> head = net::parse_request_head(outgoing_);
  if (head && !*head) return;
  const Result<ProxyRequest> request = head ? read_proxy_request(**head) : Result<ProxyRequest>(Failure(head.error()));
  if (!request) return refuse(400, End::refused, request.error().message);
  timer_.cancel();
  head_ = std::move(**head);
  outgoing_.erase(0, head_.size);
  begin(*request);
}

void Passthrough::begin(ProxyRequest request) {
  request_ = std::move(request);
  phase_ = Phase::connecting;
  if (origin_.is_gits && request_.url) expect_listing();
  const bool is_for_model = !request_.is_published && proxy_.model_at(request_.to);
  // Its agent is told to go past the proxy for a plain URL there.
  if (is_for_model ? request_.url.has_value() : proxy_.is_unasked(request_.to)) request_.model = ModelUse::stray;
  const bool looks_inside = leads_to_secrets() || ((origin_.is_gits || is_for_model) && !request_.url);
  looks_inside&& request_.model == ModelUse::none ? intercept() : when_labelled(bound(&Passthrough::judge));
}

// A plain request never gets a value, so it goes as any other does.
bool Passthrough::leads_to_secrets() const {
  return phase_ != Phase::head && !request_.url && !request_.is_published && !proxy_.bound_to(request_.to).empty();
}

// Nothing that comes through this tunnel would be masked.
void Passthrough::secrets_changed() {
  if (leads_to_secrets()) cut("a secret was set for this destination");
}

bool Passthrough::seems_abandoned() const {
  const bool is_stuck = server_ && server_->queued() > 0;
  return is_stuck ? silence() > kSilenceWhileStuck : client_ended_ && silence() > kSilenceAfterEnd;
}

void Passthrough::intercept() {
  std::shared_ptr<net::Stream> inner = client_;
  if (proxy_.model_at(request_.to).value_or(Url()).scheme != "http") {
    net::TlsAcceptor& acceptor =
        proxy_.secrets_.bound_to(request_.to).empty() ? *proxy_.own_acceptor_ : *proxy_.acceptor_;
    Result<std::shared_ptr<net::TlsStream>> secure =
        acceptor.accept(proxy_.loop_, {client_, std::exchange(outgoing_, "")}, request_.to.host);
    if (!secure) return refuse(kBadGateway, End::unreachable, secure.error().message);
    inner = std::move(*secure);
  }
  if (!origin_.request) client_->write(kEstablished);
  phase_ = Phase::ended;
  proxy_.forget(shared_from_this());
  proxy_.start(
      std::make_shared<Interception>(proxy_, request_, origin_.is_gits, std::move(inner), std::move(outgoing_)));
}

void Passthrough::decided(const ConnectionDecision& decision, bool is_first) {
  follow(decision, is_first,
         listing_       ? Meter::Kind::git_fetch
         : request_.url ? Meter::Kind::request
                        : Meter::Kind::tunnel);
  if (!is_first)
    return decision.allowed() ? when_labelled(bound(&Passthrough::release_outgoing)) : cut(decision.refusal);
  decision_ = decision;
  if (!decision.allowed()) return refuse(kForbidden, End::refused, decision.refusal);
  if (origin_.admit) return dialled(origin_.admit());
  const std::string head = request_.url ? forwarded_head(head_, request_, decision.plain_get, {}) : request_.to.text();
  const uint64_t body = request_.url ? head_.body_bytes.value_or(0) : 0;
  if (may_open(request_, head, body, bound(&Passthrough::reach_server))) reach_server();
}

void Passthrough::reach_server() {
  dialling_ = dial(proxy_.loop_, request_.to, *decision_, !request_.url, bound(&Passthrough::dialled));
}

void Passthrough::dialled(Dialled dialled) {
  if (!dialled.stream) return refuse(dialled.status(), dialled.end, dialled.problem);
  server_ = std::move(dialled.stream);
  server_->start({bound(&Passthrough::server_sent), bound(&Passthrough::server_ended),
                  bound(&Passthrough::adjust_reading), bound(&Passthrough::server_gone)});
  proxy_.links_.take_in(decision_->labels);
  phase_ = Phase::relaying;
  if (request_.url) {
    // The client wrote this before the decision, so it holds nothing that the decision did not know of.
    const std::string head = forwarded_head(head_, request_, decision_->plain_get, decision_->proxy);
    traffic_.sent += head.size();
    server_->write(head);
    response_head_.emplace();
  } else if (!origin_.request) {
    client_->write(kEstablished);
  }
  server_sent(dialled.early);
  send_outgoing();
}

void Passthrough::send_outgoing() {
  if (response_head_ && asks_for_websocket(head_) && !client_ended_) return;  // until the server has agreed
  // What follows the one request that was judged goes nowhere.
  if (request_.url && head_.body_bytes) outgoing_.resize(std::min<uint64_t>(outgoing_.size(), *head_.body_bytes));
  if (waiting_ || (!outgoing_.empty() && !start_is_acceptable())) return;
  if (!outgoing_.empty()) {
    waiting_ = true;
    return when_labelled(bound(&Passthrough::release_outgoing));
  }
  if (client_ended_) server_->finish_writing();
  end_if_done();
}

void Passthrough::release_outgoing() {
  if (outgoing_.empty()) return end_if_done();  // the server has gone meanwhile
  if (decision_is_stale()) return judge();
  if (!may_send(request_, outgoing_.size(), bound(&Passthrough::release_outgoing))) return;
  waiting_ = false;
  if (request_.url && head_.body_bytes) *head_.body_bytes -= outgoing_.size();
  traffic_.sent += outgoing_.size();
  server_->write(std::exchange(outgoing_, ""));
  adjust_reading();
  send_outgoing();
}

bool Passthrough::start_is_acceptable() {
  if (request_.url || request_.is_published || start_checked_) return true;
  const TunnelStart start = read_tunnel_start(outgoing_);
  if (start.kind == TunnelStart::Kind::incomplete) {
    if (client_ended_) peer_gone();
    return false;
  }
  const Result<Host> named = Host::parse(start.name);
  if (start.kind == TunnelStart::Kind::malformed) {
    finish(End::refused, "the tunnel began with a malformed TLS hello");
  } else if (!start.name.empty() && (!named || *named != request_.to.host)) {
    finish(End::refused, fmt::format("the TLS name {} differs from the tunnel's target", shorten(start.name, 255)));
  } else {
    start_checked_ = true;
    if (meter_ && start.kind == TunnelStart::Kind::hello) meter_->expect_hello(outgoing_.size());
  }
  return start_checked_;
}

void Passthrough::server_sent(std::string_view bytes) {
  traffic_.received += bytes.size();
  note_received(bytes.size());
  if (listing_) read_listing(bytes);
  if (response_head_) {
    *response_head_ += bytes;
    read_response_head();
  } else {
    client_->write(bytes);
  }
  adjust_reading();
}

void Passthrough::expect_listing() {
  Url repository = *request_.url;
  const std::string path = repository.target.substr(0, repository.target.find('?'));
  for (const std::string_view ending : {"/info/refs", "/git-upload-pack"}) {
    if (!path.ends_with(ending)) continue;
    repository.target = path.substr(0, path.size() - ending.size());
    listing_ = Listing{repository.text()};
    std::erase_if(head_.headers, [](const net::Header& header) { return lower(header.name) == "accept-encoding"; });
  }
}

void Passthrough::read_listing(std::string_view bytes) {
  const Result<std::string> body = listing_->answer.body_in(bytes);
  body ? note_references(listing_->repository, listing_->advertisement, *body) : listing_.reset();
}

// What is no HTTP goes on as it is.
void Passthrough::read_response_head() {
  constexpr std::string_view kStart = "HTTP/1.";
  std::string& head = *response_head_;
  const bool is_http = kStart.starts_with(head.substr(0, kStart.size()));
  const size_t end = is_http ? head.find("\r\n\r\n") : head.npos;
  if (is_http && end == head.npos && head.size() <= net::MessageReader::kMaxFramingBytes) return;
  const size_t size = end == head.npos ? 0 : end + 4;
  const std::string taken = head.substr(0, size);
  const std::string rest = head.substr(size);
  const std::string status = taken.substr(taken.find(' ') + 1, 3);
  if (status.starts_with('1') && status != "101") {
    client_->write(taken);
    head = rest;
    return read_response_head();  // the real answer follows
  }
  response_head_.reset();
  const bool is_websocket = status == "101" && asks_for_websocket(head_) && !decision_->plain_get;
  if (is_websocket) head_.body_bytes.reset();
  client_->write(is_websocket || taken.empty() ? taken : closing_head(taken));
  client_->write(rest);
  send_outgoing();
}

void Passthrough::server_ended() {
  if (response_head_) client_->write(*std::exchange(response_head_, std::nullopt));
  server_ended_ = true;
  client_->finish_writing();
  end_if_done();
}

// However long a side takes to read what is queued for it.
void Passthrough::end_if_done() {
  if (!server_ended_ || client_->queued() > 0) return;
  if (request_.url || (client_ended_ && outgoing_.empty() && server_->queued() == 0)) peer_gone();
}

void Passthrough::server_gone() {
  client_ended_ = true;  // nothing that it sends can go anywhere now
  outgoing_.clear();
  server_ended();
}

void Passthrough::adjust_reading() {
  note_movement();
  client_->set_reading(outgoing_.size() + (server_ ? server_->queued() : 0) < kMaxBuffered);
  if (server_) server_->set_reading(client_->queued() < kMaxBuffered);
  end_if_done();
}

void Passthrough::refuse(int status, End end, const std::string& why) {
  // A client that knows of no proxy can be told why only if it happens to speak HTTP.
  const bool reads_http = !origin_.request || contains(outgoing_.substr(0, outgoing_.find('\r')), " HTTP/1.");
  const bool awaits_answer = phase_ != Phase::relaying || (response_head_ && response_head_->empty());
  if (awaits_answer && reads_http) client_->write(net::text_response(status, "Interlock: " + why + "\n"));
  finish(end, why);
}

void Passthrough::shut_down(End end, std::string problem) {
  client_->close_after_writing();
  if (server_) end == End::closed ? server_->close_after_writing() : server_->close();
  traffic_.end = end;
  traffic_.problem = std::move(problem);
  if (decision_) supervisor_->connection_ended(request_, *decision_, traffic_);
}

}  // namespace interlock::sandbox
