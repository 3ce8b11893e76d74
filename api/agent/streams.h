#pragma once

#include "engine/commands/running.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

// The commands whose input and output pass over a client's connection as they come. Only the connection that started
// one can reach it, and the command is stopped if that closes.
class Streams : public std::enable_shared_from_this<Streams> {
 public:
  struct Link {
    engine::Follower follower;
    Reply<Json> reply;  // to be used in place of the one given
  };
  Link open(const std::shared_ptr<net::Peer>& peer, const std::string& session, const Reply<Json>& reply);

  // Null if that command has finished.
  std::shared_ptr<sandbox::Run> find(const net::Peer& peer, const std::string& session,
                                     const std::string& call_id) const;

 private:
  using Key = std::tuple<const net::Peer*, std::string, std::string>;
  std::map<Key, std::weak_ptr<sandbox::Run>> runs_;
};

}  // namespace interlock::api
