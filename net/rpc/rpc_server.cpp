#include "net/rpc/rpc_server.h"

#include <poll.h>
#include <unistd.h>

#include "net/loop/stream.h"
#include "net/unix/unix_socket.h"

namespace interlock::net {
namespace {

constexpr size_t kMaxQueuedBytes = 1 << 20;
// Bounds the memory that one connection can hold, and how much of its work others may have to wait behind.
constexpr size_t kMaxBytesInFlight = 2 * kMaxRequestBytes;
// About what a request holds in memory until it is answered, beyond its own bytes.
constexpr size_t kRequestCost = 2048;
constexpr size_t kValueCost = 80;
constexpr size_t kSpareInputBytes = 64 << 10;
constexpr Millis kPausedRecheck = kSecond;

enum Code {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kUnknownMethod = -32601,
  kInvalidParams = -32602,
  kUnavailable = -32000,
};

}  // namespace

class RpcServer::Connection final : public Peer, public std::enable_shared_from_this<Connection> {
 public:
  Connection(RpcServer& server, Fd socket, uid_t user)
      : server_(&server),
        budget_(server.budget_),
        descriptor_(socket.get()),
        stream_(Stream::adopt(server.loop_, std::move(socket))),
        user_(user) {}

  void start(bool anyone) {
    if (!anyone && user_ != ::geteuid() && user_ != 0) {
      send_error({}, kInvalidRequest, "this socket is for the daemon's own user only");
      return close();
    }
    if (const std::optional<std::string> full = budget_->make_room_for(user_)) return expel(*full);
    place_ = budget_->join({user_, [this] { return in_flight_ == 0; }, [this](const std::string& why) { expel(why); }});
    const auto self = shared_from_this();
    stream_->start({.data = [self](std::string_view bytes) { self->receive(bytes); },
                    .end = [self] { self->end_input(); },
                    .drained = [self] { self->drained(); },
                    .broken = [self] { self->close(); }});
  }

  void close() {
    const auto self = shared_from_this();
    if (server_ == nullptr) return;
    std::exchange(server_, nullptr)->connections_.erase(self);
    if (place_) budget_->leave(*place_);
    place_.reset();
    recheck_.reset();
    if (!serving_) std::string().swap(input_);
    stream_->close_after_writing();
    on_drained_.clear();
    for (const std::weak_ptr<Task>& watcher : std::exchange(on_gone_, {})) {
      if (const auto task = watcher.lock()) (*task)();
    }
  }

  uid_t user() const override { return user_; }
  bool is_gone() const override { return server_ == nullptr; }
  bool is_behind() const override { return stream_->queued() > kMaxQueuedBytes; }
  void when_drained(Task task) override { on_drained_.push_back(std::move(task)); }

  void notify(std::string_view method, Json params) override {
    send(std::move(Json::object({{"method", method}}).set("params", std::move(params))));
  }

  std::shared_ptr<Task> when_gone(Task task) override {
    auto handle = std::make_shared<Task>(std::move(task));
    std::erase_if(on_gone_, [](const std::weak_ptr<Task>& watcher) { return watcher.expired(); });
    on_gone_.push_back(handle);
    return handle;
  }

 private:
  // What it has not read is dropped at once, since that may be the memory that is wanted.
  void expel(const std::string& why) {
    const auto self = shared_from_this();
    send_error({}, kUnavailable, why);
    stream_->close();
    close();
  }

  void receive(std::string_view bytes) {
    if (skipping_) {
      const size_t end = bytes.find('\n');
      if (end == bytes.npos) return;
      skipping_ = false;
      bytes.remove_prefix(end + 1);
    }
    input_ += bytes;
    serve();
    budget_->shed_buffers();
  }

  void end_input() {
    ended_ = true;
    input_ += '\n';  // a last line may lack its end
    serve();
  }

  void drained() {
    if (place_) budget_->note_progress(*place_);
    for (const Task& task : std::exchange(on_drained_, {})) task();
    serve();
  }

  // A client that sends without reading, or has many slow requests, is simply not read from for a while.
  bool has_room() const {
    return in_flight_ < kMaxRequestsInFlight && bytes_in_flight_ < kMaxBytesInFlight && !is_behind() &&
           (in_flight_ == 0 || !budget_->is_busy());
  }

  // While it is not read from, nothing else would tell that it has gone, or that others have made room for it.
  void recheck_later() {
    if (server_ == nullptr || recheck_) return;
    recheck_ = std::make_unique<Timer>(server_->loop_);
    recheck_->set(kPausedRecheck, [self = shared_from_this()] {
      self->recheck_.reset();
      pollfd state{self->descriptor_, 0, 0};
      ::poll(&state, 1, 0) > 0 ? self->close() : self->serve();
    });
  }

  void count_buffers() {
    if (!place_) return;
    budget_->set_buffered(*place_, input_.size() + stream_->queued());
    if (budget_->buffers_too_much()) server_->shed_soon();
  }

  // Handles the complete lines that there is room for.
  void serve() {
    if (std::exchange(serving_, true)) return;  // a method that answers at once comes back here
    size_t start = 0;
    while (server_ != nullptr && has_room()) {
      const size_t end = input_.find('\n', std::max(start, searched_));
      searched_ = std::min(end, input_.size());
      if (searched_ - start > kMaxRequestBytes) {
        send_error({}, kInvalidRequest, fmt::format("the request is over the limit of {} bytes", kMaxRequestBytes));
        skipping_ = end == input_.npos;
        if (skipping_) start = input_.size();
      } else if (end != input_.npos) {
        handle(std::string_view(input_).substr(start, end - start));
      }
      if (end == input_.npos) break;
      start = end + 1;
    }
    input_.erase(0, start);
    searched_ -= std::min(searched_, start);
    if (input_.empty() || start > kSpareInputBytes) input_.shrink_to_fit();
    serving_ = false;
    count_buffers();
    stream_->set_reading(has_room());
    if (!has_room()) recheck_later();
    if (ended_ && in_flight_ == 0 && input_.empty() && stream_->queued() == 0) close();
  }

  void handle(std::string_view line) {
    if (trim(line).empty()) return;
    if (place_) budget_->note_progress(*place_);
    const size_t values = count_json_values(line);
    if (values > kMaxRequestValues) {
      return send_error(
          {}, kInvalidRequest,
          fmt::format("the request is over the limit of {} values; send bulk data as a string", kMaxRequestValues));
    }
    const Result<Json> request = Json::parse(line);
    if (!request) return send_error({}, kParseError, request.error().message);
    if (!request->is_object()) return send_error({}, kInvalidRequest, "a request is one JSON object; send no batches");
    const Json& id = (*request)["id"];
    const Json& name = (*request)["method"];
    // Without an id there would be no answer, and a caller could take silence for consent.
    if (!id.is_string() && !id.is_number()) {
      return send_error({}, kInvalidRequest, "a request needs an \"id\", a string or a number");
    }
    if ((*request)["jsonrpc"] != Json("2.0") || !name.is_string()) {
      return send_error(id, kInvalidRequest, R"(a request needs "jsonrpc":"2.0" and a "method")");
    }
    const auto method = server_->methods_.find(name.string());
    if (method == server_->methods_.end()) return send_error(id, kUnknownMethod, unknown_method(name.string()));

    const size_t cost = kRequestCost + line.size() + kValueCost * values;
    if (!budget_->take_request(cost)) {
      return send_error(id, kUnavailable, "unanswered requests are over the limit for all connections; try again");
    }
    ++in_flight_;
    bytes_in_flight_ += cost;
    const auto answered = std::make_shared<bool>(false);
    const Reply<Json> reply = [self = shared_from_this(), id, answered, cost](Result<Json> result) {
      // A method may throw after passing its reply on, and a refusal must not be followed by an allow.
      if (std::exchange(*answered, true)) return;
      self->bytes_in_flight_ -= cost;
      self->budget_->release_request(cost);
      self->answer(id, std::move(result));
    };
    try {
      method->second((*request)["params"], shared_from_this(), reply);
    } catch (const std::exception& error) {
      reply(unavailable("internal error: {}", error.what()));
    }
  }

  std::string unknown_method(std::string_view name) const {
    Strings known;
    for (const auto& method : server_->methods_) known.push_back(method.first);
    return fmt::format("unknown method \"{}\"; this socket has {}", printable(shorten(name, 64)), join(known, ", "));
  }

  void answer(const Json& id, Result<Json> result) {
    --in_flight_;
    if (result) {
      send(std::move(Json::object({{"id", id}}).set("result", std::move(*result))));
    } else {
      const Error& error = result.error();
      send_error(id, error.kind == Error::Kind::invalid ? kInvalidParams : kUnavailable, error.message);
    }
    serve();
  }

  void send_error(const Json& id, int code, std::string_view message) {
    send(Json::object({{"id", id}, {"error", Json::object({{"code", code}, {"message", message}})}}));
  }

  void send(Json message) {
    stream_->write(message.set("jsonrpc", "2.0").dump() += '\n');
    count_buffers();
  }

  RpcServer* server_;  // null once closed
  std::shared_ptr<ConnectionBudget> budget_;
  std::optional<ConnectionBudget::Place> place_;
  std::unique_ptr<Timer> recheck_;
  int descriptor_;  // the stream's
  std::shared_ptr<Stream> stream_;
  uid_t user_;
  std::string input_;
  size_t searched_ = 0;  // no line ends before this
  size_t in_flight_ = 0;
  size_t bytes_in_flight_ = 0;
  bool skipping_ = false;  // the rest of a line that was too long
  bool serving_ = false;
  bool ended_ = false;
  std::vector<Task> on_drained_;
  std::vector<std::weak_ptr<Task>> on_gone_;
};

Result<std::unique_ptr<RpcServer>> RpcServer::open(Loop& loop, const std::string& path, Methods methods,
                                                   Callers callers) {
  TRY_SET(Fd listening, listen_unix(path, callers.group));
  std::unique_ptr<RpcServer> server = of(loop, std::move(methods));
  server->listener_.emplace(loop, std::move(listening), path, [self = server.get(), callers](Fd socket, uid_t peer) {
    self->serve(std::move(socket), peer, callers.anyone);
  });
  return server;
}

std::unique_ptr<RpcServer> RpcServer::of(Loop& loop, Methods methods) {
  return std::unique_ptr<RpcServer>(new RpcServer(loop, std::move(methods)));
}

void RpcServer::serve(Fd socket, uid_t user, bool anyone) {
  const auto connection = std::make_shared<Connection>(*this, std::move(socket), user);
  connections_.insert(connection);
  connection->start(anyone);
}

// Not at once, since whatever is sending does not expect connections to close under it.
void RpcServer::shed_soon() {
  if (std::exchange(is_shedding_due_, true)) return;
  shedder_.set(0, [this] {
    is_shedding_due_ = false;
    budget_->shed_buffers();
  });
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws here
RpcServer::~RpcServer() {
  while (!connections_.empty()) (*connections_.begin())->close();
}

}  // namespace interlock::net
