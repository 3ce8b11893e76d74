#pragma once

#include "base/json/fields.h"
#include "engine/context/loop_state.h"
#include "engine/journal/fair_queue.h"
#include "engine/journal/journal.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Who sent a request, and over which connection.
struct Sender {
  Caller caller;  // without a session
  std::shared_ptr<net::Peer> peer;
};

// What every request on the agent's socket passes first: whose it is, that agent's quota, and its turn.
class Admission : public std::enable_shared_from_this<Admission> {
 public:
  // It either fails at once or has passed the reply on.
  using Handler = std::function<Result<void>(Fields& fields, const Sender& sender, const Reply<Json>& reply)>;
  enum class Turn {
    until_answered,
    until_recorded,  // for a method whose answer waits for a command or a person
    none,            // for one that gives the journal no work
  };

  Admission(engine::LoopState& state, engine::Journal& journal, bool has_default)
      : state_(state), journal_(journal), has_default_(has_default) {}

  net::Method method(Turn turn, Handler handler);

 private:
  struct Route {
    Turn turn = Turn::none;
    Handler handler;
  };

  Result<Caller> identify(const Json& params, const net::Peer& peer) const;
  Result<void> admit(const std::shared_ptr<const Route>& route, const Json& params,
                     const std::shared_ptr<net::Peer>& peer, const Reply<Json>& reply);
  Result<Reply<Json>> within_quota(const Caller& caller, const Reply<Json>& reply);
  void serve(const Route& route, const Json& params, const Sender& sender, engine::FairQueue::Done done,
             const Reply<Json>& reply);

  engine::LoopState& state_;
  engine::Journal& journal_;
  bool has_default_;
  engine::FairQueue queue_;
  std::map<AgentId, int> unanswered_;  // of the agents that have a quota on that
};

}  // namespace interlock::api
