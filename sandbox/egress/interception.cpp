#include "sandbox/egress/interception.h"

namespace interlock::sandbox {
namespace {

using Reading = net::MessageReader::Kind;

constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
constexpr size_t kMaxPushSteps = 8;
constexpr size_t kMaxAnswerBytes = 4 << 20;  // that is read for the ids of nodes
constexpr Millis kIdleTunnelTimeout = 120 * kSecond;
constexpr Millis kHandshakeTimeout = 30 * kSecond;
// Closing on a client that is still sending could lose it our answer.
constexpr Millis kClosingTimeout = 5 * kSecond;

size_t size_of_head(std::string_view request) { return request.find("\r\n\r\n") + 4; }

}  // namespace

Interception::Interception(Proxy& proxy, ProxyRequest tunnel, bool is_gits, std::shared_ptr<net::Stream> client,
                           std::string early)
    : Connection(proxy),
      tunnel_(std::move(tunnel)),
      to_(tunnel_.to),
      is_gits_(is_gits),
      client_(std::move(client)),
      from_client_(std::move(early)) {
  if (const std::optional<Url> server = proxy.model_at(to_)) {
    model_ = proxy.model_;
    to_ = server->endpoint;
    scheme_ = server->scheme;
  }
  if (scheme_ == "https") credentials_ = proxy.bound_to(to_);
  mask_also(credentials_);
}

void Interception::mask_also(const Credentials& more) {
  const size_t before = masked_.size();
  for (const Credential& credential : more) add_once(masked_, credential.value);
  if (masked_.size() > before) masker_ = Masker(masked_);
}

void Interception::start() {
  const auto gone = bound(&Interception::client_gone, Phase::ended);
  client_->start({bound(&Interception::client_sent), gone, bound(&Interception::adjust_reading, Phase::ended), gone});
  await_request();
}

void Interception::secrets_changed() {
  if (scheme_ == "https" && proxy_.bound_to(to_) != credentials_) cut("the secrets for this destination changed");
}

// The end of a client's input ends this at once.
bool Interception::seems_abandoned() const {
  return server_ && server_->queued() > 0 && silence() > kSilenceWhileStuck;
}

void Interception::await_request() {
  request_reader_ = net::MessageReader::of(Reading::request);
  timer_.set(kIdleTunnelTimeout, bound(&Interception::close));
  read_request();
}

void Interception::client_sent(std::string_view bytes) {
  from_client_ += bytes;
  exchange_ ? read_request_body() : read_request();
  adjust_reading();
}

void Interception::read_request() {
  Result<std::optional<net::MessageHead>> head = request_reader_->read_head(from_client_);
  if (!head) return refuse(400, End::refused, "the request is refused: " + head.error().message);
  if (!*head) return;
  // On this status, and no other, Codex goes over to plain requests at once.
  const bool wants_upgrade = model_ && std::ranges::any_of((*head)->headers, [](const net::Header& header) {
                               return lower(header.name) == "upgrade";
                             });
  if (const Result<void> begun = begin_exchange(std::move(**head)); !begun)
    return refuse(wants_upgrade ? 426 : 400, End::refused, begun.error().message);
  timer_.cancel();
  const bool needs_body = exchange_->body.has_value();
  if (needs_body && std::exchange(exchange_->expects_continue, false)) client_->write(kContinue);
  needs_body && request_reader_->is_done() ? read_for_decision() : read_request_body();
  if (!needs_body) when_labelled(bound(&Interception::judge));
}

void Interception::read_request_body() {
  if (request_reader_->is_done()) return;  // what has come is the next request
  const Result<std::string> body = request_reader_->read_body(from_client_);
  if (!body) return refuse(400, End::refused, "the request is refused: " + body.error().message);
  const bool in_chunks = !exchange_->head.length;
  exchange_->outgoing += in_chunks ? net::as_chunk(*body) : *body;
  if (in_chunks && request_reader_->is_done()) exchange_->outgoing += net::kLastChunk;
  if (!exchange_->body) return send_outgoing();
  *exchange_->body += *body;
  read_for_decision();
}

void Interception::judge() {
  const bool is_first = !exchange_->decision;
  if (is_first && stands()) return decided(ConnectionDecision(standing_->decision), true);
  ask(exchange_->request, is_first);
}

void Interception::decided(const ConnectionDecision& decision, bool is_first) {
  if (is_first) exchange_->decision = decision;
  if (!decision.allowed()) return refuse(403, is_first ? End::refused : End::cut, decision.refusal);
  const bool is_fetch = exchange_->step && exchange_->step->kind == GitOperation::Kind::fetch;
  follow(decision, is_first, is_fetch ? Meter::Kind::git_fetch : Meter::Kind::request);
  if (!is_first) return when_labelled(bound(&Interception::release_outgoing));
  if (exchange_->request.model != ModelUse::none) return exchange_->is_refresh ? send_refresh() : reach_server();
  const std::optional<GitOperation>& operation = exchange_->request.git;
  standing_ = {exchange_->request, decision, epoch_};
  if (operation && operation->kind == GitOperation::Kind::push && begun_.size() < kMaxPushSteps)
    add_once(begun_, decision.record);
  const std::string_view head = std::string_view(exchange_->outgoing).substr(0, size_of_head(exchange_->outgoing));
  if (may_open(exchange_->request, head, exchange_->head.length.value_or(0), bound(&Interception::log_in)))
    return log_in();
  drop_server();  // which might hang up meanwhile
}

void Interception::log_in() {
  if (put_login_in()) reach_server();
}

void Interception::reach_server() {
  // After a reload, the destination may be somewhere else.
  exchange_->reuses_server = server_ && server_epoch_ == epoch_;
  if (exchange_->reuses_server) return begin_sending();
  drop_server();
  server_epoch_ = epoch_;
  dialling_ = dial(proxy_.loop_, to_, *exchange_->decision, true, bound(&Interception::dialled));
}

void Interception::dialled(Dialled dialled) {
  dialling_.reset();
  if (!dialled.stream) return refuse(dialled.status(), dialled.end, dialled.problem);
  if (scheme_ == "https") {
    Result<std::shared_ptr<net::TlsStream>> secure = net::TlsStream::connect(
        proxy_.loop_, {std::move(dialled.stream), std::move(dialled.early), bound(&Interception::begin_sending)},
        to_.host, authorities());
    if (!secure) return server_failed(secure.error().message);
    dialled.stream = std::move(*secure);
  }
  server_ = std::move(dialled.stream);
  server_->start({bound(&Interception::server_sent), bound(&Interception::server_ended),
                  bound(&Interception::adjust_reading), bound(&Interception::server_broke)});
  scheme_ == "https" ? timer_.set(kHandshakeTimeout, bound(&Interception::handshake_timed_out)) : begin_sending();
}

std::string Interception::authorities() const {
  if (model_ && credentials_.empty()) return model_->authorities;
  return credentials_.empty() ? proxy_.git_->authorities_for(to_) : credentials_.front().authorities;
}

// The server is verified.
void Interception::begin_sending() {
  timer_.cancel();
  proxy_.links_.take_in(exchange_->decision->labels);
  if (exchange_->expects_continue) client_->write(kContinue);
  exchange_->waiting = false;
  send_outgoing();
}

void Interception::send_outgoing() {
  if (exchange_->outgoing.empty() || std::exchange(exchange_->waiting, true)) return;
  when_labelled(bound(&Interception::release_outgoing));
}

void Interception::release_outgoing() {
  if (decision_is_stale()) return judge();
  const std::string& outgoing = exchange_->outgoing;
  const size_t body = outgoing.size() - (exchange_->traffic.sent == 0 ? size_of_head(outgoing) : 0);
  if (!may_send(exchange_->request, body, bound(&Interception::release_outgoing))) return;
  exchange_->waiting = false;
  exchange_->traffic.sent += exchange_->outgoing.size();
  server_->write(std::exchange(exchange_->outgoing, ""));
  adjust_reading();
}

void Interception::server_sent(std::string_view bytes) {
  if (!exchange_ || !exchange_->decision) return drop_server();  // it answers nothing that was asked
  if (exchange_->traffic.sent == 0) return server_failed("it spoke before it was asked");
  exchange_->traffic.received += bytes.size();
  note_received(bytes.size());
  from_server_ += bytes;
  if (const Result<void> read = read_response(); !read) return server_failed(read.error().message);
  if (exchange_->response && exchange_->response_reader->is_done()) end_response();
  adjust_reading();
}

Result<void> Interception::read_response() {
  Exchange& exchange = *exchange_;
  while (!exchange.response) {
    if (!exchange.response_reader) {
      exchange.response_reader =
          net::MessageReader::of(exchange.head.method == "HEAD" ? Reading::response_to_head : Reading::response);
    }
    TRY_SET(std::optional<net::MessageHead> head, exchange.response_reader->read_head(from_server_));
    if (!head) return {};
    if (head->status / 100 == 1 && head->status != 101) {
      exchange.response_reader.reset();  // the real answer follows
      continue;
    }
    // An answer that comes before all of the request has gone leaves both connections out of step.
    exchange.closes = !exchange.head.keep_alive || !request_reader_->is_done() || !exchange.outgoing.empty();
    // A cookie may stand for the user's login, and would let the sandbox use that unseen.
    if (exchange.login_name || has_github_login() || exchange.request.model != ModelUse::none)
      std::erase_if(head->headers, [](const net::Header& header) { return lower(header.name) == "set-cookie"; });
    TRY_SET(const std::string text, rewrite_response(*head, exchange.closes));
    client_->write(masker_.pass(text));  // it ends a line, so none of it waits
    // Git's own answers repeat no header, and masking a pack would be slow and could damage it.
    exchange.is_masked =
        !credentials_.empty() || !exchange.step || head->status != 200 ||
        std::ranges::none_of(head->headers, [](const net::Header& header) {
          return lower(header.name) == "content-type" && header.value.starts_with("application/x-git-");
        });
    exchange.response = std::move(head);
  }
  TRY_SET(const std::string body, exchange.response_reader->read_body(from_server_));
  if (exchange.step && !exchange.step->has_commands && exchange.response->status == 200)
    note_references(exchange.step->repository.text(), exchange.advertisement, body);
  if (exchange.query) exchange.answer += body;
  if (exchange.answer.size() > kMaxAnswerBytes) exchange.query.reset();
  pass_on(exchange.is_masked ? masker_.pass(body) : body);
  return {};
}

void Interception::pass_on(std::string_view masked) {
  exchange_->response->length ? client_->write(masked) : client_->write(net::as_chunk(masked));
}

void Interception::end_response() {
  const net::MessageHead& response = *exchange_->response;
  if (exchange_->query && response.status == 200) proxy_.github_nodes_.learn(to_, *exchange_->query, exchange_->answer);
  pass_on(masker_.finish());
  if (response.has_body && !response.length) client_->write(net::kLastChunk);
  if (!response.keep_alive || !from_server_.empty() || server_->queued() > 0) drop_server();
  const bool closes = exchange_->closes;
  end_exchange(End::closed, "");
  closes ? close() : await_request();
}

void Interception::server_ended() {
  const bool ends_body = exchange_ && exchange_->response && exchange_->response_reader->lasts_until_close();
  if (ends_body) return end_response();
  server_broke();
}

void Interception::server_broke() {
  if (!exchange_ || !exchange_->decision) return drop_server();  // the next request gets a new one
  const auto* secure = dynamic_cast<const net::TlsStream*>(server_.get());
  const bool says_why = secure != nullptr && !secure->problem().empty();
  const std::string why = says_why ? secure->problem() : "it hung up before its answer was whole";
  // A server may close an idle connection just as it is used again. Clients know what to do if they see the same.
  if (exchange_->reuses_server && exchange_->traffic.received == 0) return finish(End::unreachable, why);
  server_failed(why);
}

void Interception::server_failed(const std::string& why) {
  const bool is_about_trust = contains(why, "its certificate");
  const bool is_agents = !credentials_.empty() && credentials_.front().record != 0;
  const char* setting = is_agents ? "`secrets set --ca`"
                        : model_  ? "NODE_EXTRA_CA_CERTS"
                                  : "http.sslCAInfo in the user's own settings for git";
  refuse(502, End::unreachable,
         fmt::format(
             "{}: {}{}", to_.text(), why,
             is_about_trust ? fmt::format("; nothing was sent. A private authority is named with {}", setting) : ""));
}

void Interception::drop_server() {
  dialling_.reset();
  from_server_.clear();
  if (server_) std::exchange(server_, nullptr)->close();
}

void Interception::adjust_reading() {
  if (phase_ == Phase::ended) return;
  note_movement();
  if (is_draining_ && client_->queued() == 0) {
    is_draining_ = false;
    timer_.set(kClosingTimeout, bound(&Interception::client_gone, Phase::ended));
  }
  const size_t on_its_way =
      from_client_.size() + (exchange_ ? exchange_->outgoing.size() : 0) + (server_ ? server_->queued() : 0);
  client_->set_reading(on_its_way < kMaxBuffered || (exchange_ && exchange_->body));
  if (server_) server_->set_reading(client_->queued() < kMaxBuffered);
}

// If a response has begun, it stays short of its length or its last chunk. What the masker still holds is never shown.
void Interception::refuse(int status, End end, const std::string& why) {
  if (exchange_ && exchange_->commands && !exchange_->response) {
    // Git shows nothing of an error's body here.
    const std::string report = git::push_refusal(*exchange_->commands, why);
    client_->write(
        fmt::format("{}Content-Type: application/x-git-receive-pack-result\r\nContent-Length: {}\r\n"
                    "Connection: close\r\n\r\n{}",
                    net::status_line(200), report.size(), report));
  } else if (!exchange_ || !exchange_->response) {
    client_->write(net::text_response(status, "Interlock: " + why + "\n"));
  }
  end_exchange(end, why);
  close();
}

void Interception::end_exchange(End end, std::string problem) {
  question_.reset();
  const std::unique_ptr<Exchange> exchange = std::move(exchange_);
  if (!exchange || !exchange->decision) return;
  exchange->traffic.end = end;
  exchange->traffic.problem = std::move(problem);
  supervisor_->connection_ended(exchange->request, *exchange->decision, exchange->traffic);
}

void Interception::close() {
  phase_ = Phase::closing;
  timer_.cancel();
  drop_server();
  from_client_.clear();
  client_->finish_writing();
  is_draining_ = true;
  adjust_reading();
}

void Interception::shut_down(End end, std::string problem) {
  drop_server();
  client_->close_after_writing();
  end_exchange(end, std::move(problem));
}

}  // namespace interlock::sandbox
