// What an operator can ask of the engine. docs/socket.md describes each. Reading a payload is itself recorded, except
// that approvers see the masked calls in their queue freely.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>

#include "engine/engine.h"

namespace interlock::engine {

// An operator's name for a session; the agent and user are needed only to tell two of one name apart.
struct SessionName {
  std::string name;
  std::string agent;
  std::optional<int64_t> user;
};

class Desk {
 public:
  // `user` is the one who connected.
  Desk(Engine& engine, uid_t user) : engine_(engine), user_(user) {}

  void list_requests(const Reply<Json>& reply);
  void show_request(const std::string& id, bool reveal, const Reply<Json>& reply);
  void answer_request(const std::string& id, bool approve, const std::string& note, const Reply<Json>& reply);

  void list_sessions(int64_t limit, const Reply<Json>& reply);
  void show_session(const SessionName& name, const Reply<Json>& reply);
  void clear_session(const SessionName& name, const std::string& why, const Reply<Json>& reply);

  void list_files(const std::string& path, const Reply<Json>& reply);
  void clear_files(const std::string& path, const std::string& why, const Reply<Json>& reply);

  void explain(int64_t record, bool reveal, const Reply<Json>& reply);
  // Judges a call as it would be judged in that session now. Nothing changes.
  void try_call(const SessionName& name, Call call, const Reply<Json>& reply);
  // A page of records with their payloads, unmasked, for judging again.
  void read_records(int64_t from, const Reply<Json>& reply);

  void show_policy(const Reply<Json>& reply);
  void reload_policy(const Reply<Json>& reply);

 private:
  using Work = std::function<Result<Json>(audit::Log& log, const std::string& operator_name)>;
  // Runs `work` in the journal if the operator has that role.
  void as(std::string_view role, Work work, const Reply<Json>& reply);

  Engine& engine_;
  uid_t user_;
};

}  // namespace interlock::engine
