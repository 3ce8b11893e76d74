#include "adapters/mcp/daemon_client.h"

#include "adapters/no_daemon.h"
#include "base/text/path.h"
#include "net/rpc/rpc_server.h"
#include "net/unix/rpc_client.h"
#include "net/unix/unix_socket.h"

namespace interlock::mcp {
namespace {

constexpr size_t kMaxUnsentBytes = 256 << 20;

size_t depth_of(const Json& value) {
  size_t inner = 0;
  for (const Json& item : value.items()) inner = std::max(inner, depth_of(item));
  for (const Json::Member& member : value.members()) inner = std::max(inner, depth_of(member.value));
  return value.is_array() || value.is_object() ? inner + 1 : 0;
}

}  // namespace

void DaemonClient::call(std::string_view method, Json params, Reply<Json> reply, std::optional<Millis> timeout) {
  const int64_t id = ++last_id_;
  if (!token_.empty()) params.set("token", token_);
  Json request = Json::object({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}});
  if (const Result<void> sent = write(request.set("params", std::move(params))); !sent) {
    return loop_.post([reply = std::move(reply), why = sent.error()] { reply(Failure(why)); });
  }
  const Waiting& waiting = waiting_[id] = {std::move(reply), std::make_unique<net::Timer>(loop_)};
  if (!timeout) return;
  waiting.deadline->set(*timeout, [this, id, limit = *timeout] {
    settle(id, unavailable("the daemon did not answer in {}; see its output", format_duration(limit)));
  });
}

void DaemonClient::set_reading(bool reading) {
  if (stream_) stream_->set_reading(reading);
}

Result<void> DaemonClient::write(const Json& request) {
  const std::string line = request.dump() + '\n';
  // Past its limits the daemon answers without an id, which would cost every other request on the connection.
  if (line.size() > net::kMaxRequestBytes || count_json_values(line) > net::kMaxRequestValues ||
      depth_of(request) > kMaxJsonDepth) {
    return invalid("it is over the limit of {} MiB, {} values or {} levels; send less at once",
                   net::kMaxRequestBytes >> 20, net::kMaxRequestValues, kMaxJsonDepth);
  }
  if (!stream_) {
    Result<Fd> socket = net::connect_unix(socket_);
    if (!socket) return adapters::no_daemon(parent_path(socket_), socket.error());
    stream_ = net::Stream::adopt(loop_, std::move(*socket));
    const auto lost = [this] { hang_up(unavailable("the daemon went away; start it again with `interlock serve`")); };
    stream_->start({.data = [this](std::string_view bytes) { receive(bytes); }, .end = lost, .broken = lost});
  }
  if (stream_->queued() > kMaxUnsentBytes) return unavailable("the daemon is not reading; see its output");
  stream_->write(line);
  return {};
}

void DaemonClient::receive(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
    const Result<Json> message = Json::parse(std::exchange(partial_, {}).append(bytes.substr(0, end)));
    bytes.remove_prefix(end + 1);
    if (!message) return hang_up(unavailable("the daemon's answer cannot be read: {}", message.error().message));
    if (const Json* method = message->find("method")) {
      if (notified_) notified_(method->string(), (*message)["params"]);
    } else if ((*message)["id"].is_integer()) {
      settle((*message)["id"].integer(), net::RpcClient::result_of(*message));
    } else {
      return hang_up(unavailable("{}", (*message)["error"]["message"].string()));
    }
  }
  partial_ += bytes;
}

void DaemonClient::settle(int64_t id, Result<Json> answer) {
  if (const auto found = waiting_.extract(id)) found.mapped().reply(std::move(answer));
}

void DaemonClient::hang_up(const Failure& why) {
  std::exchange(stream_, nullptr)->close();
  partial_.clear();
  for (const auto& [id, waiting] : std::exchange(waiting_, {})) waiting.reply(why);
}

}  // namespace interlock::mcp
