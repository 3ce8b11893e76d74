// How a program that calls the daemon finds its agent's token. No option takes one, since anyone can read a command
// line.
#pragma once

#include <cstdlib>

#include "adapters/no_daemon.h"
#include "net/unix/rpc_client.h"

namespace interlock::adapters {

constexpr const char* kTokenVariable = "INTERLOCK_TOKEN";
constexpr const char* kTokenFileVariable = "INTERLOCK_TOKEN_FILE";

// Empty if neither variable is set. One that is set and gives nothing is an error, since going on as `default` would
// shed the agent's policy.
inline Result<std::string> agent_token() {
  constexpr size_t kMaxTokenFileBytes = 1024;
  const char* given = std::getenv(kTokenVariable);
  const char* file = std::getenv(kTokenFileVariable);
  if (given == nullptr && file == nullptr) return "";
  if (given != nullptr && file != nullptr) return invalid("set {} or {}, not both", kTokenVariable, kTokenFileVariable);
  const Result<std::string> text =
      given != nullptr ? std::string(without_bom(given)) : read_text_file(file, kMaxTokenFileBytes);
  // The cause would quote the variable, and someone may have put the token itself there.
  if (!text) return invalid("{} does not name a readable file that holds only a token, in UTF-8", kTokenFileVariable);
  std::string token(trim(*text));
  if (!token.empty()) return token;
  return invalid("{} gives an empty token; unset it to act as the agent \"default\"",
                 given != nullptr ? kTokenVariable : kTokenFileVariable);
}

inline Result<void> present_token(net::RpcClient& daemon) {
  TRY_SET(std::string token, agent_token());
  daemon.present(std::move(token));
  return {};
}

inline Result<net::RpcClient> connect_as_agent(const std::string& home) {
  Result<net::RpcClient> daemon = net::RpcClient::connect(home + "/agent.sock");
  if (!daemon) return no_daemon(home, daemon.error());
  TRY(present_token(*daemon));
  return daemon;
}

}  // namespace interlock::adapters
