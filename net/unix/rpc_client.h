// A blocking JSON-RPC client, for commands that make a few calls and exit.
#pragma once

#include "base/json/json.h"
#include "base/os/files.h"

namespace interlock::net {

class RpcClient {
 public:
  static Result<RpcClient> connect(const std::string& path);

  // Each later request gets this as its `token`, unless it is empty.
  void present(std::string token) { token_ = std::move(token); }

  // Sends a request and waits for its answer.
  Result<Json> call(std::string_view method, Json params = Json::object());

  // For a caller that polls `descriptor` itself. `send` returns the request's id, `receive` reads once, and `next`
  // gives each whole message that has arrived.
  int descriptor() const { return socket_.get(); }
  Result<int64_t> send(std::string_view method, Json params);
  Result<void> receive();
  Result<std::optional<Json>> next();

  // The result in an answer, or its error.
  static Result<Json> result_of(const Json& answer);

 private:
  explicit RpcClient(Fd socket) : socket_(std::move(socket)) {}

  Fd socket_;
  std::string token_;
  std::string input_;
  size_t searched_ = 0;
  int64_t last_id_ = 0;
};

}  // namespace interlock::net
