// The client's half of Streamable HTTP, on behalf of a client that speaks stdio.

#include "adapters/mcp/transport/event_stream.h"
#include "adapters/mcp/transport/server.h"
#include "adapters/mcp/transport/upstream.h"

namespace interlock::mcp {
namespace {

constexpr size_t kMaxTransfers = 128;
constexpr int kMaxFailedTries = 3;
constexpr int kNotFound = 404;

class RemoteServer final : public Server {
 public:
  RemoteServer(net::Loop& loop, Upstream upstream, const Classifier& classifier, Events events)
      : loop_(loop), upstream_(std::move(upstream)), classifier_(classifier), events_(std::move(events)) {}

  void send(const Message& message, std::string_view bytes) override {
    const bool is_cancel = message.method == "notifications/cancelled";
    if (is_cancel) abandon(message.params()["requestId"]);
    // In the modern era, closing the stream says it all.
    if (is_cancel && version_.empty()) return;
    auto transfer = std::make_shared<Transfer>(loop_);
    if (message.kind == Message::Kind::request) transfer->awaited = message.id;
    transfer->method = message.method;
    transfer->body = bytes;
    if (!message.version().empty()) {
      transfer->headers = mirrored_headers(message, classifier_.definition_of(message.params()["name"].string()));
    }
    // The server may be waiting for a reply before it finishes anything else.
    if (message.kind == Message::Kind::response) return begin(transfer, "POST");
    queued_ += bytes.size();
    unsent_.push_back(transfer);
    proceed();
  }

  size_t queued() const override { return queued_; }

  void set_reading(bool reading) override {
    if (std::exchange(reading_, reading) == reading) return;
    for (const TransferPtr& transfer : open_) {
      if (transfer->download) transfer->download->set_reading(reading);
    }
  }

  void close_input() override {
    closing_ = true;
    proceed();
  }

  void terminate() override {
    if (std::exchange(terminating_, true)) return;
    open_.clear();
    unsent_.clear();
    const auto end = [this] {
      if (const auto ended = std::exchange(events_.ended, nullptr)) ended(exit_code_, ending_);
    };
    delete_deadline_.set(session_.empty() ? 0 : kExitGrace, end);
    if (session_.empty()) return;
    delete_request_ = net::send_request(loop_, upstream_.request("DELETE", session_headers(session_, version_)),
                                        [end](const auto&) { end(); });
  }

 private:
  // One POST, or the legacy era's standing GET, with any further GETs that resume it.
  struct Transfer {
    explicit Transfer(net::Loop& loop) : pause(loop) {}

    Json awaited;  // the id of a request, until it is answered
    std::string method;
    std::string body;
    Headers headers;
    bool is_standing = false;
    net::ResponseHead head;
    MessageBuffer answer{Side::server};
    std::optional<EventReader> events;
    std::string last_event;
    Millis retry = kSecond;
    int failed_tries = 0;
    net::Timer pause;
    std::unique_ptr<net::Download> download;

    // Separate requests may overtake each other, and what follows these depends on them.
    bool must_come_first() const { return method == "initialize" || method == "notifications/initialized"; }
  };
  using TransferPtr = std::shared_ptr<Transfer>;

  void proceed() {
    while (!unsent_.empty() && open_.size() < kMaxTransfers &&
           std::ranges::none_of(open_, &Transfer::must_come_first)) {
      queued_ -= unsent_.front()->body.size();
      begin(unsent_.front(), "POST");
      unsent_.pop_front();
    }
    const auto is_endless = [](const TransferPtr& one) {
      return one->is_standing || one->method == "subscriptions/listen";
    };
    if (closing_ && unsent_.empty() && std::ranges::all_of(open_, is_endless)) terminate();
  }

  void begin(const TransferPtr& transfer, const std::string& verb) {
    if (terminating_) return;
    Transfer& it = *transfer;
    Headers headers = it.headers.empty() ? session_headers(session_, version_) : it.headers;
    if (!it.last_event.empty()) headers.push_back({std::string(kResumeHeader), it.last_event});
    const auto body = verb == "POST" ? std::optional(std::exchange(it.body, {})) : std::nullopt;
    it.head = {};
    it.events.reset();
    it.download = net::Download::start(
        loop_, upstream_.request(verb, std::move(headers), body),
        {[this, &it](const net::ResponseHead& head) { take_head(it, head); },
         [&it](std::string_view bytes) { it.events ? it.events->add(bytes) : it.answer.add(bytes); },
         [this, &it](const Result<void>& result) { take_end(it, result); }});
    it.download->set_reading(reading_);
    open_.insert(transfer);
  }

  void take_head(Transfer& it, const net::ResponseHead& head) {
    it.head = head;
    if (it.method == "initialize" && session_.empty()) session_ = value_of(head.headers, kSessionHeader);
    if (!is_event_stream(head)) return;
    it.events.emplace([this, &it](const StreamEvent& event) {
      it.last_event = event.id.value_or(it.last_event);
      it.retry = event.retry.value_or(it.retry);
      it.failed_tries = 0;
      if (event.message) take_message(it, event.message);
    });
  }

  void take_message(Transfer& it, const MessagePtr& message) {
    if (message->kind == Message::Kind::response && !it.awaited.is_null() && message->id == it.awaited) {
      if (it.method == "initialize") version_ = message->json["result"]["protocolVersion"].string();
      it.awaited = {};
      // The server need not close the stream.
      it.pause.set(0, [this, &it] { close(it); });
    }
    events_.message(message);
  }

  void take_end(Transfer& it, const Result<void>& result) {
    const MessagePtr answer = it.answer.take();
    const Json error = answer ? answer->json["error"] : Json();
    if (result && answer && !it.awaited.is_null() && (is_success(it.head) || error.is_object())) {
      // A refusal at the level of HTTP often names no id, but on stdio only that says what it belongs to.
      const bool lacks_id = error.is_object() && answer->id != it.awaited;
      take_message(it, lacks_id ? read_message(Side::server, Json(answer->json).set("id", it.awaited).dump()) : answer);
    }
    const bool can_resume = it.is_standing || (!it.awaited.is_null() && !it.last_event.empty());
    const bool is_refused = it.head.status != 0 && !is_event_stream(it.head);
    if (can_resume && !is_refused && (it.events || ++it.failed_tries <= kMaxFailedTries)) {
      return it.pause.set(it.retry, [this, &it] { begin(find(it), "GET"); });
    }
    const std::string why = !result               ? "the server cannot be reached: " + result.error().message
                            : is_success(it.head) ? "the server ended its response without an answer"
                                                  : fmt::format("the server answered with HTTP {}", it.head.status);
    if (!it.awaited.is_null()) events_.lost(it.awaited, why);
    if (!it.is_standing && !is_success(it.head)) tell_user(why);
    if (it.method == "notifications/initialized" && is_success(it.head)) listen();
    // On stdio, a client starts a new session by starting the server again.
    if (it.head.status == kNotFound && !session_.empty() && !it.is_standing && error["code"] != Json(-32601)) {
      session_.clear();
      exit_code_ = 1;
      ending_ = "the server has ended the session; connect again";
      return terminate();
    }
    close(it);
  }

  void listen() {
    auto transfer = std::make_shared<Transfer>(loop_);
    transfer->is_standing = true;
    begin(transfer, "GET");
  }

  TransferPtr find(const Transfer& it) const { return *std::ranges::find(open_, &it, &TransferPtr::get); }

  void close(const Transfer& it) {
    open_.erase(find(it));
    proceed();
  }

  void abandon(const Json& id) {
    const auto is_it = [&](const TransferPtr& one) { return !id.is_null() && one->awaited == id; };
    for (const TransferPtr& one : unsent_) queued_ -= is_it(one) ? one->body.size() : 0;
    std::erase_if(unsent_, is_it);
    std::erase_if(open_, is_it);
    proceed();
  }

  net::Loop& loop_;
  Upstream upstream_;
  const Classifier& classifier_;
  Events events_;
  std::string session_;  // both of the legacy era
  std::string version_;
  std::deque<TransferPtr> unsent_;
  std::set<TransferPtr> open_;
  size_t queued_ = 0;
  net::Pending delete_request_;
  net::Timer delete_deadline_{loop_};
  int exit_code_ = 0;
  std::string ending_ = "the connection to the server was closed";
  bool reading_ = true;
  bool closing_ = false;
  bool terminating_ = false;
};

}  // namespace

Result<std::unique_ptr<Server>> connect_remote(net::Loop& loop, const Options& options, const Classifier& classifier,
                                               Server::Events events) {
  TRY_SET(Upstream upstream, Upstream::open(options));
  return std::make_unique<RemoteServer>(loop, std::move(upstream), classifier, std::move(events));
}

}  // namespace interlock::mcp
