#include "adapters/operator/daemon.h"

#include "adapters/no_daemon.h"
#include "base/os/process.h"
#include "net/unix/unix_socket.h"

namespace interlock::adapters {

Result<net::RpcClient> connect_as_operator(const Home& home) {
  Result<net::RpcClient> client = net::RpcClient::connect(home.operator_socket());
  if (!client) return no_daemon(home.path, client.error());
  return client;
}

// A socket that this user may not open still has a daemon behind it.
bool has_daemon(const Home& home) { return net::RpcClient::connect(home.operator_socket()) || errno == EACCES; }

Result<Json> ask_daemon(const Home& home, std::string_view method, Json params) {
  TRY_SET(net::RpcClient client, connect_as_operator(home));
  return as_unavailable(client.call(method, std::move(params)));
}

Result<Roster> ask_for_roster(const Home& home) {
  TRY_SET(const Json people, ask_daemon(home, "approvers.list"));
  return Roster(codec::read<std::vector<Approver>>(people));
}

// interlockd has the code, and with no daemon running it can take the log's lock for this alone.
Result<Json> erase_offline(const Home& home, const Json& params) {
  constexpr size_t kMaxAnswerBytes = 64 << 10;
  TRY_SET(auto pipe, net::socket_pair());
  const std::string options = Json::object({{"home", home.path}, {"erase", params}}).dump();
  TRY_SET(Child child,
          Child::start(
              {{sibling_program("interlockd"), options}, own_environment(), {-1, pipe.second.get(), STDERR_FILENO}}));
  pipe.second = Fd();
  TRY_SET(const std::string text, read_all(pipe.first.get(), kMaxAnswerBytes, "interlockd's answer"));
  child.wait();
  Json answer = Json::parse(text).value_or(Json::object({{"error", "interlockd gave no answer"}}));
  if (const Json* error = answer.find("error")) return unavailable("{}", error->string());
  return answer;
}

}  // namespace interlock::adapters
