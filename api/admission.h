#pragma once

#include <map>
#include <memory>

#include "base/json/fields.h"
#include "engine/engine.h"
#include "engine/journal/fair_queue.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// Who sent a request, and over which connection.
struct Visitor {
  engine::Caller caller;  // without a session
  std::shared_ptr<net::Peer> peer;
};

// What every request on the agent's socket passes first: whose it is, that agent's quota, and its turn.
class Admission : public std::enable_shared_from_this<Admission> {
 public:
  // It either fails at once or has passed the reply on.
  using Handler = std::function<Result<void>(Fields& fields, const Visitor& visitor, const Reply<Json>& reply)>;
  enum class Turn {
    until_answered,
    until_recorded,  // for a method whose answer waits for a command or a person
    none,            // for one that gives the journal no work
  };

  Admission(engine::Engine& engine, bool has_default) : engine_(engine), has_default_(has_default) {}

  net::Method method(Turn turn, Handler handler);

 private:
  struct Way {
    Turn turn = Turn::none;
    Handler handler;
  };

  Result<engine::Caller> identify(const Json& params, const net::Peer& peer) const;
  Result<void> admit(const std::shared_ptr<const Way>& way, const Json& params, const std::shared_ptr<net::Peer>& peer,
                     const Reply<Json>& reply);
  Result<Reply<Json>> within_quota(const engine::Caller& caller, const Reply<Json>& reply);
  void serve(const Way& way, const Json& params, const Visitor& visitor, engine::FairQueue::Done done,
             const Reply<Json>& reply);

  engine::Engine& engine_;
  bool has_default_;
  engine::FairQueue turns_;
  std::map<uid_t, int> unanswered_;  // of the agents that have a quota on that
};

}  // namespace interlock::api
