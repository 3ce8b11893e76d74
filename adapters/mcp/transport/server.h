// The server, as a client on stdio reaches it: a child process, a command in the sandbox, or a URL.
#pragma once

#include "adapters/mcp/classifier.h"
#include "adapters/mcp/transport/pipe.h"

namespace interlock::mcp {

// How long a server has after its input closes, and again after SIGTERM.
constexpr Millis kExitGrace = 2 * kSecond;

class Server {
 public:
  struct Events {
    Deliver message;
    // No answer will come to this request, unless it has come already.
    std::function<void(const Json& id, const std::string& why)> lost;
    // Called once, last.
    std::function<void(int exit_code, const std::string& why)> ended;
  };

  virtual ~Server() = default;

  // `bytes` are those of `message`, or an error in its place.
  virtual void send(const Message& message, std::string_view bytes) = 0;
  virtual size_t queued() const = 0;
  virtual void set_reading(bool reading) = 0;
  // Nothing more will be sent.
  virtual void close_input() = 0;
  // Ends it: politely, and then by force.
  virtual void terminate() = 0;
};

Result<std::unique_ptr<Server>> start_child(net::Loop& loop, const Options& options, Server::Events events);
std::unique_ptr<Server> start_in_sandbox(net::Loop& loop, const Options& options, Millis timeout,
                                         Server::Events events);
Result<std::unique_ptr<Server>> connect_remote(net::Loop& loop, const Options& options, const Classifier& classifier,
                                               Server::Events events);

}  // namespace interlock::mcp
