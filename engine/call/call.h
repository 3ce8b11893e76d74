// What the engine is asked, and the context in which it answers.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <string>

#include "approvals/stops/stops.h"
#include "base/json/json.h"
#include "base/text/text.h"
#include "base/time/time.h"
#include "model/tool_call.h"
#include "rules/policy/policy.h"
#include "sandbox/interface/run.h"

namespace interlock::engine {

using approvals::Stop;
using approvals::Stops;

// The agent of a request that has no token. Each connecting user has their own.
constexpr std::string_view kDefaultAgent = "default";

// Who is calling, and in which of their sessions.
struct Caller {
  std::string agent;
  uid_t user = 0;  // for `default`, who connected; for a named agent, a number of its own
  std::string session;
  std::string principal;      // the person that the agent says it acts for
  std::optional<uid_t> peer;  // who connected with a named agent's token

  bool is_named() const { return agent != kDefaultAgent; }
  // Who owns its storage, and runs the sandboxes on that. Only root can give an agent's number a meaning on the host.
  uid_t host_user() const { return is_named() && ::geteuid() != 0 ? ::geteuid() : user; }
  // Whose rights count for all else on the host, so that a token gains its holder none.
  uid_t connected_user() const { return peer ? *peer : host_user(); }
  // One agent of one user, as the tables know it.
  std::string agent_key() const { return fmt::format("{} {}", user, agent); }
  // The fields by which a record names it.
  Json fields() const {
    Json named = Json::object({{"agent", agent}, {"user", user}, {"session", session}});
    if (peer) named.set("peer", *peer);
    return named;
  }
};

// What `exec` adds to a call.
struct Execution {
  Strings argv;  // empty to run the call's line in a shell
  std::string input;
  std::optional<Millis> timeout;
  bool streamed = false;  // input and output pass as they come
  sandbox::Terminal terminal;
  bool lasting = false;  // a server, which gets as long as a terminal does
};

struct Call {
  Caller caller;
  std::string id;  // may be empty
  ToolCall tool;
  std::string cwd;  // as given, and so is the next
  std::string workspace;
  std::optional<Execution> execution;
  bool has_run = false;             // its host ran it without asking, so it is judged only for its labels
  Json definition;                  // of the tool, if the caller knows it
  int64_t covered_by = 0;           // for a connection: the decision on an approved command that named its destination
  std::optional<int> granted_data;  // that command's `data`, if it was a grant that let it pass

  std::string_view method() const { return execution ? "exec" : tool.is_connection() ? "connect" : "check"; }
};

// What stays the same from one call to the next, until the policy is reloaded or someone presses stop.
struct Context {
  std::shared_ptr<const rules::Policy> policy;
  std::string home;
  std::string policy_file;
  std::shared_ptr<const Stops> stops;
  std::shared_ptr<const Strings> granted;  // for a named agent, the only folders of the host that it may work in
  int64_t agent_record = 0;                // and the record that gave it those and its policy
};

}  // namespace interlock::engine
