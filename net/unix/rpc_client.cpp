#include "net/unix/rpc_client.h"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "net/unix/unix_socket.h"

namespace interlock::net {
namespace {

constexpr int kBadParamsCode = -32602;
// An answer may wrap a request that was itself at the nesting limit.
constexpr size_t kMaxAnswerDepth = 2 * kMaxJsonDepth;

Failure lost() { return unavailable("the daemon closed the connection; see its output, and start it again"); }

}  // namespace

Result<RpcClient> RpcClient::connect(const std::string& path) {
  TRY_SET(Fd socket, connect_unix(path));
  return RpcClient(std::move(socket));
}

Result<Json> RpcClient::call(std::string_view method, Json params) {
  TRY(send(method, std::move(params)));
  while (true) {
    TRY_SET(const std::optional<Json> message, next());
    if (!message) TRY(receive());
    if (message && message->find("id") != nullptr) return result_of(*message);
  }
}

Result<int64_t> RpcClient::send(std::string_view method, Json params) {
  if (!token_.empty()) params.set("token", token_);
  Json request = Json::object({{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}});
  if (!write_all(socket_.get(), request.set("params", std::move(params)).dump() + '\n')) return lost();
  return last_id_;
}

Result<void> RpcClient::receive() {
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(socket_.get(), buffer.data(), buffer.size());
  if (size > 0) input_.append(buffer.data(), size);
  if (size == 0 || (size < 0 && errno != EINTR)) return lost();
  return {};
}

Result<std::optional<Json>> RpcClient::next() {
  const size_t end = input_.find('\n', searched_);
  searched_ = end == input_.npos ? input_.size() : 0;
  if (end == input_.npos) return std::optional<Json>();
  TRY_SET(Json message, Json::parse(std::string_view(input_).substr(0, end), kMaxAnswerDepth));
  input_.erase(0, end + 1);
  return std::optional(std::move(message));
}

Result<Json> RpcClient::result_of(const Json& answer) {
  if (const Json* result = answer.find("result")) return *result;
  const Json& error = answer["error"];
  const auto kind = error["code"].integer() == kBadParamsCode ? Error::Kind::invalid : Error::Kind::unavailable;
  return Failure(Error{kind, error["message"].string()});
}

}  // namespace interlock::net
