// One request of an operator's, by whatever way it came.
#pragma once

#include "base/json/fields.h"
#include "engine/operator/operator_api.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

using engine::kAnyRole;
using engine::Store;
using enum Fields::Need;

// A handler reads `fields`, and then calls one of the three methods, which first refuse what was wrong with those.
struct OperatorRequest {
  engine::OperatorApi& api;
  const Json& params;
  Principal who;
  std::shared_ptr<net::Peer> peer;  // null for a browser
  Reply<Json> reply;
  Fields fields{params};

  // From memory.
  Result<Approver> admit(std::string_view role) {
    TRY(fields.finish());
    return api.person(who, role);
  }
  // Both run `work(store, by, args...)` in the journal, and answer with what it gives.
  template <typename Work, typename... Args>
  Result<void> change(std::string_view role, const Work& work, const Args&... args) {
    return change_then<Json>(role, with(work, args...), reply);
  }
  template <typename Work, typename... Args>
  Result<void> read(std::string_view role, const Work& work, const Args&... args) {
    TRY(fields.finish());
    api.read(who, role, with(work, args...), reply);
    return {};
  }
  // For a change that has more to do afterwards.
  template <typename T>
  Result<void> change_then(std::string_view role, engine::OperatorApi::Work<T> work, const Reply<T>& next) {
    TRY(fields.finish());
    api.change<T>(who, role, std::move(work), next);
    return {};
  }

  // Parameters that several methods take.
  std::string note(std::string_view key);
  int64_t index(std::string_view key);
  std::string exact_time(std::string_view key);
  engine::SessionName session();
  // `agent`, or else `default` of `user`. The answer finds that agent in the journal.
  std::function<Result<AgentId>(Store&)> agent();

 private:
  template <typename Work, typename... Args>
  static engine::OperatorApi::Work<Json> with(const Work& work, const Args&... args) {
    return [task = std::decay_t<Work>(work), args...](Store& store, const Approver& by) {
      return task(store, by, args...);
    };
  }
};

constexpr int64_t kLastIndex = int64_t{1} << 53;

// It either fails at once or has passed the reply on.
using OperatorMethod = std::function<Result<void>(OperatorRequest&)>;
using OperatorMethods = std::map<std::string, OperatorMethod, std::less<>>;

void call(const OperatorMethod& method, OperatorRequest request);
// For the operators' socket, where the principal is the user at its other end.
net::Methods on_socket(engine::OperatorApi& api, const OperatorMethods& methods);

}  // namespace interlock::api
