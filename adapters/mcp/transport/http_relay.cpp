#include "adapters/mcp/transport/http_relay.h"

namespace interlock::mcp {

constexpr size_t kMaxRefusalBytes = 64 << 10;
constexpr size_t kMaxRefusalsSent = 64;
constexpr int kBadGateway = 502;

void HttpRelay::start(const std::string& verb) {
  route_.client.watch_client();
  if (!message_) return forward(verb, {});
  const bool is_request = message_->kind == Message::Kind::request;
  route_.conversation->from_client(
      message_, [self = shared_from_this()](const Routing& routing) { self->take_routing(routing); });
  owns_call_ = is_request && !is_done_;
}

void HttpRelay::take_routing(const Routing& routing) {
  if (routing.direction == Routing::Direction::onward) return forward("POST", routing.bytes);
  // What is refused at once is malformed; a verdict is an ordinary answer.
  if (routing.direction == Routing::Direction::back) return respond(owns_call_ ? 200 : 400, kJsonType, routing.bytes);
  if (message_->kind != Message::Kind::request) return respond(202, kJsonType, "");
  respond(200, kJsonType, error_line(message_->id, kInternalError, "the request was cancelled; nothing ran"));
}

void HttpRelay::forward(const std::string& verb, std::optional<std::string> body) {
  if (owns_call_ && !poll()) return;
  const auto take_data = [this](std::string_view bytes) {
    if (reader_) return reader_->add(bytes);
    body_.add(bytes);
    if (!is_success(head_)) refusal_ += bytes.substr(0, kMaxRefusalBytes - refusal_.size());
  };
  download_ = net::Download::start(
      route_.loop, route_.upstream.request(verb, route_.headers, std::move(body)),
      {std::bind_front(&HttpRelay::take_head, this), take_data, std::bind_front(&HttpRelay::take_end, this)});
}

bool HttpRelay::poll() {
  if (!is_done_ && !route_.client.is_open()) {
    is_done_ = true;
    download_.reset();
    if (owns_call_ && !can_resume()) route_.conversation->cancel(message_->id);
  }
  return !is_done_;
}

void HttpRelay::cancel_unsent(const Json& id) {
  if (owns_call_ && message_->id == id && route_.conversation->is_judging(id)) route_.conversation->cancel(id);
}

void HttpRelay::take_head(const net::ResponseHead& head) {
  head_ = head;
  if (!is_event_stream(head)) return;
  route_.client.begin({head.status, std::string(kEventsType), "", headers_back()});
  reader_.emplace([this](StreamEvent event) {
    events_.push_back(std::move(event));
    pass_events();
  });
}

void HttpRelay::take_end(const Result<void>& result) {
  has_ended_ = true;
  if (reader_) return pass_events();
  if (result) return pass_body();
  const std::string why = "the server cannot be reached: " + result.error().message;
  respond(kBadGateway, kJsonType,
          is_unanswered() ? route_.conversation->give_up(message_->id, why) : error_line({}, kInternalError, why));
}

// `onward` gets what the client is to have of `message`, which may be nothing.
void HttpRelay::route_from_server(const MessagePtr& message, const std::function<void(std::string_view)>& onward) {
  route_.conversation->from_server(message, [this, self = shared_from_this(), onward](const Routing& routing) {
    if (routing.direction == Routing::Direction::back) {
      const Headers headers =
          session_headers(value_of(route_.headers, kSessionHeader), value_of(route_.headers, kVersionHeader));
      if (refusals_.size() == kMaxRefusalsSent) refusals_.erase(refusals_.begin());
      refusals_.push_back(
          net::send_request(route_.loop, route_.upstream.request("POST", headers, routing.bytes), [](const auto&) {}));
    }
    onward(routing.direction == Routing::Direction::onward ? std::string_view(routing.bytes) : "");
  });
}

void HttpRelay::pass_events() {
  while (!is_deciding_ && !is_done_ && !events_.empty()) {
    const StreamEvent event = std::move(events_.front());
    events_.pop_front();
    has_event_id_ = has_event_id_ || event.id.has_value();
    if (!event.message) {
      route_.client.send(event.text(""));
      continue;
    }
    is_deciding_ = true;
    route_from_server(event.message, [this, event](std::string_view data) {
      route_.client.send(event.text(data));
      is_deciding_ = false;
      route_.loop.post([self = shared_from_this()] { self->pass_events(); });
    });
  }
  if (is_done_) return;
  download_->set_reading(!is_deciding_);
  if (is_deciding_ || !has_ended_) return;
  if (is_unanswered() && !can_resume()) {
    const std::string error = route_.conversation->give_up(message_->id, "the server's response ended early");
    route_.client.send(StreamEvent().text(error));
  }
  is_done_ = true;
  route_.client.finish();
}

void HttpRelay::pass_body() {
  MessagePtr answer = body_.take();
  const std::string type = value_of(head_.headers, "Content-Type");
  if (!is_unanswered()) return respond(head_.status, type.empty() ? kJsonType : type, refusal_);
  const bool is_answer = answer && answer->kind == Message::Kind::response && answer->id == message_->id;
  if (!is_answer && is_success(head_)) {
    return respond(kBadGateway, kJsonType, route_.conversation->give_up(message_->id, "the server gave no answer"));
  }
  // Clients tell the server's era from such a body, so it stays as it is, once it is labelled like any error.
  if (!is_answer) answer = read_message(Side::server, error_line(message_->id, kInternalError, refusal_));
  route_from_server(answer, [this, answer, is_answer, type](std::string_view bytes) {
    if (bytes != answer->bytes) return respond(200, kJsonType, std::string(bytes));
    respond(head_.status, is_answer || type.empty() ? kJsonType : type, is_answer ? answer->bytes : refusal_);
  });
}

void HttpRelay::respond(int status, std::string_view type, std::string body) {
  is_done_ = true;
  route_.client.respond({status, std::string(type), std::move(body), headers_back()});
}

}  // namespace interlock::mcp
