#pragma once

#include <map>

#include "adapters/mcp/options.h"
#include "base/json/json.h"
#include "net/loop/stream.h"

namespace interlock::mcp {

// A little longer than the daemon waits for its own log.
constexpr Millis kDaemonTimeout = 12 * kSecond;

// Requests to the daemon, many at once. It connects when there is something to ask, and so again after a restart.
class DaemonClient {
 public:
  using Notified = std::function<void(const std::string& method, const Json& params)>;

  DaemonClient(net::Loop& loop, const Options& options, Notified notified = {})
      : loop_(loop), socket_(options.socket), token_(options.agent_token), notified_(std::move(notified)) {}

  // `reply` is never called from inside this. With no `timeout` it waits as long as the connection lasts.
  void call(std::string_view method, Json params, Reply<Json> reply, std::optional<Millis> timeout = kDaemonTimeout);
  size_t unanswered() const { return waiting_.size(); }
  void set_reading(bool reading);

 private:
  struct Waiting {
    Reply<Json> reply;
    std::unique_ptr<net::Timer> deadline;
  };

  Result<void> write(const Json& request);
  void receive(std::string_view bytes);
  void settle(int64_t id, Result<Json> answer);
  void hang_up(const Failure& why);

  net::Loop& loop_;
  std::string socket_;
  std::string token_;
  Notified notified_;
  std::shared_ptr<net::Stream> stream_;
  std::string partial_;
  std::map<int64_t, Waiting> waiting_;
  int64_t last_id_ = 0;
};

}  // namespace interlock::mcp
