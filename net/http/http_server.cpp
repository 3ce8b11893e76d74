#include "net/http/http_server.h"

#include <sys/socket.h>

#include <cerrno>

#include "net/loop/stream.h"

namespace interlock::net {

constexpr Millis kRequestTime = 10 * kSecond;  // from a request's first byte to its last
constexpr Millis kIdleTime = kMinute;          // to take an answer, and start the next request
constexpr Millis kPauseAfterFailedAccept = 50;
// Closing on unread input resets the connection, and the client may then lose our last answer.
constexpr Millis kTimeToHangUp = 5 * kSecond;

std::string HttpRequest::header(std::string_view name) const {
  Strings values;
  for (const Header& header : head.headers) {
    if (lower(header.name) == lower(name)) values.push_back(header.value);
  }
  return join(values, ", ");
}

std::string_view HttpRequest::path() const { return std::string_view(head.target).substr(0, head.target.find('?')); }

std::string_view HttpRequest::query() const {
  return std::string_view(head.target).substr(std::min(path().size() + 1, head.target.size()));
}

class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(HttpServer& server, Fd socket)
      : server_(server), stream_(Stream::adopt(server.loop_, std::move(socket))), deadline_(server.loop_) {}

  void start() {
    place_ = std::prev(server_.connections_.end());
    stream_->start({.data = [this](std::string_view bytes) { receive(bytes); },
                    // Nothing is read while an answer is owed, so by the end of input the client has had it.
                    .end = [this] { drop(); },
                    .drained = [this] { drained(); },
                    .broken = [this] { drop(); }});
    deadline_.set(kRequestTime, [this] { drop(); });
  }

  bool is_streaming() const { return phase_ == Phase::streaming; }
  bool is_serving() const { return phase_ == Phase::answering || is_streaming(); }
  bool is_serving(uint64_t number) const { return is_serving() && number == number_; }

  void respond(const HttpResponse& response) {
    if (is_streaming()) return;
    write(response, fmt::format("Content-Length: {}\r\n", response.body.size()));
    if (is_last_) return hang_up();
    phase_ = Phase::reading;
    server_.connections_.splice(server_.connections_.end(), server_.connections_, place_);
    deadline_.set(kIdleTime, [this] { drop(); });
    // Not from here, where the handler may still be running.
    server_.loop_.post([weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->read_request();
    });
  }

  void hang_up(std::string_view last = "") {
    if (is_streaming() && !last.empty()) stream_->write(last);
    phase_ = Phase::closing;
    stream_->finish_writing();
    stream_->set_reading(true);
    deadline_.set(stream_->queued() == 0 ? kTimeToHangUp : kIdleTime, [this] { drop(); });
  }

  void drop() {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) return;
    const auto self = shared_from_this();
    deadline_.cancel();
    stream_->close_after_writing();
    server_.connections_.erase(place_);
  }

 private:
  friend Exchange;
  enum class Phase { reading, answering, streaming, closing, closed };

  void receive(std::string_view bytes) {
    if (phase_ != Phase::reading) return;
    if (input_.empty() && !head_) deadline_.set(kRequestTime, [this] { too_slow(); });
    input_ += bytes;
    read_request();
  }

  void drained() {
    if (!is_streaming()) return read_request();
    if (const Task task = std::exchange(on_drained_, nullptr)) task();
  }

  void too_slow() { refuse(408, "the request took too long to arrive"); }

  void read_request() {
    if (phase_ != Phase::reading) return;
    // A client that does not take its answers gets no more.
    stream_->set_reading(stream_->queued() == 0);
    if (stream_->queued() != 0 || (!head_ && !read_head()) || input_.size() < *head_->body_bytes) return;

    HttpRequest request{*std::exchange(head_, std::nullopt)};
    request.body = input_.substr(0, *request.head.body_bytes);
    input_.erase(0, request.body.size());
    is_last_ = request.head.version != "HTTP/1.1" || contains(lower(request.header("Connection")), "close");
    wants_body_ = request.head.method != "HEAD";
    phase_ = Phase::answering;
    stream_->set_reading(false);
    deadline_.set(server_.options_.answer_time, [this] { refuse(504, "no answer was ready in time"); });
    const auto self = shared_from_this();
    server_.handler_(request, Exchange(self, ++number_));
  }

  bool read_head() {
    if (input_.empty()) return false;
    wants_body_ = true;
    const size_t limit = server_.options_.max_body_bytes;
    Result<std::optional<RequestHead>> parsed = parse_request_head(input_);
    if (!parsed) {
      const bool too_long = input_.size() > kMaxHeadBytes && input_.find("\r\n\r\n") > kMaxHeadBytes;
      refuse(too_long ? 431 : 400, parsed.error().message);
    } else if (*parsed && !(*parsed)->body_bytes) {
      refuse(411, "a chunked request is not accepted; send Content-Length");
    } else if (*parsed && *(*parsed)->body_bytes > limit) {
      refuse(413, fmt::format("the request's body is over {} bytes", limit));
    } else if (*parsed) {
      head_ = std::move(*parsed);
      input_.erase(0, head_->size);
    }
    return head_.has_value();
  }

  void refuse(int status, const std::string& why) {
    is_last_ = true;
    respond({.status = status, .body = why + "\n"});
  }

  void write(const HttpResponse& response, std::string_view length) {
    std::string text = fmt::format("{}Content-Type: {}\r\n{}{}", status_line(response.status), response.type, length,
                                   is_last_ ? "Connection: close\r\n" : "");
    for (const auto* headers : {&std::as_const(server_.options_.headers), &response.headers}) {
      for (const Header& header : *headers) text += fmt::format("{}: {}\r\n", header.name, printable(header.value));
    }
    text += "\r\n";
    if (wants_body_) text += response.body;
    stream_->write(text);
  }

  HttpServer& server_;
  std::list<std::shared_ptr<HttpConnection>>::iterator place_;
  std::shared_ptr<Stream> stream_;
  Timer deadline_;
  Task on_drained_;
  Phase phase_ = Phase::reading;
  std::string input_;
  std::optional<RequestHead> head_;  // while its body arrives
  uint64_t number_ = 0;              // of the latest request
  bool is_last_ = false;
  bool wants_body_ = true;
};

std::shared_ptr<HttpConnection> Exchange::connection() const {
  const auto connection = connection_.lock();
  return connection && connection->is_serving(number_) ? connection : nullptr;
}

void Exchange::respond(const HttpResponse& response) const {
  if (const auto open = connection()) open->respond(response);
}

// The body ends with the connection, which a proxy that speaks HTTP/1.0 understands too.
void Exchange::begin(const HttpResponse& response) const {
  const auto open = connection();
  if (!open || open->is_streaming()) return;
  open->phase_ = HttpConnection::Phase::streaming;
  open->deadline_.cancel();
  watch_client();
  open->write(response, "");
}

bool Exchange::send(std::string_view bytes) const {
  const auto open = connection();
  if (!open || !open->is_streaming()) return false;
  const bool keeps_up = open->stream_->queued() <= open->server_.options_.max_unsent_bytes;
  keeps_up ? open->stream_->write(bytes) : open->drop();
  return keeps_up;
}

void Exchange::watch_client() const {
  if (const auto open = connection()) {
    open->is_last_ = true;
    open->stream_->set_reading(true);
  }
}

void Exchange::when_drained(Task task) const {
  if (const auto open = connection()) {
    open->on_drained_ = std::move(task);
    if (open->stream_->queued() == 0) open->drained();
  }
}

void Exchange::finish(std::string_view last) const {
  if (const auto open = connection()) open->hang_up(last);
}

HttpServer::HttpServer(Loop& loop, Fd listening, Options options, Handler handler)
    : loop_(loop),
      options_(std::move(options)),
      handler_(std::move(handler)),
      socket_(loop, std::move(listening)),
      retry_(loop) {
  socket_.when_readable([this] { accept_next(); });
}

HttpServer::~HttpServer() = default;

bool HttpServer::make_room() {
  if (connections_.size() < options_.max_connections) return true;
  const auto idle = std::ranges::find_if(connections_, [](const auto& one) { return !one->is_serving(); });
  if (idle == connections_.end()) return false;
  (*idle)->drop();
  return true;
}

void HttpServer::accept_next() {
  Fd socket(::accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket && errno != EAGAIN) return retry_.set(kPauseAfterFailedAccept, [this] { accept_next(); });
  socket_.when_readable([this] { accept_next(); });
  if (!socket || !make_room()) return;
  connections_.emplace_back(std::make_shared<HttpConnection>(*this, std::move(socket)))->start();
}

}  // namespace interlock::net
