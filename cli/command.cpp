#include "cli/command.h"

#include "adapters/no_daemon.h"
#include "net/unix/rpc_client.h"

namespace interlock::cli {

Result<int64_t> Invocation::number(const std::string& name, int64_t fallback, int64_t max) const {
  if (!has(name)) return fallback;
  const std::optional<uint64_t> value = parse_count(trim(text(name)));
  if (!value || *value > static_cast<uint64_t>(max)) return invalid("{} takes a whole number from 0 to {}", name, max);
  return static_cast<int64_t>(*value);
}

Json Invocation::params(std::initializer_list<const char*> options, Json params) const {
  for (const std::string name : options) {
    std::string key = name.substr(2);
    std::ranges::replace(key, '-', '_');
    if (has(name)) params.set(key, text(name));
  }
  return params;
}

// A socket that this user may not open still has a daemon behind it.
bool has_daemon(const Home& home) { return net::RpcClient::connect(home.operator_socket()) || errno == EACCES; }

Result<Json> ask_daemon(const Home& home, std::string_view method, Json params) {
  Result<net::RpcClient> client = net::RpcClient::connect(home.operator_socket());
  if (!client) return adapters::no_daemon(home.path, client.error());
  Result<Json> answer = client->call(method, std::move(params));
  // The command line was right, whatever the daemon found wrong.
  if (!answer) return unavailable("{}", answer.error().message);
  return answer;
}

}  // namespace interlock::cli
