// What an operator can ask of the engine. docs/socket.md describes each. Reading a payload is itself recorded, except
// that approvers see the masked calls in their queue freely.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>

#include "engine/consent/people.h"
#include "engine/consent/voting.h"
#include "engine/engine.h"

namespace interlock::engine {

// Whom a connection speaks for: a user of this machine, or the holder of an enrolled key.
struct Operator {
  std::optional<uid_t> user;
  std::string key;
};

class OperatorApi {
 public:
  using Work = std::function<Result<Json>(audit::Log& log, const Approver& by)>;
  // For what anyone who is enrolled may do.
  static constexpr std::string_view kAnyRole = "";

  OperatorApi(Engine& engine, Operator who) : engine_(engine), who_(std::move(who)) {}

  // Runs `work` in the journal if the operator has that role. If `reply` gets an error, nothing has changed.
  void as(std::string_view role, Work work, const Reply<Json>& reply);
  // The same for work that only reads, which goes on when the log is damaged.
  void read(std::string_view role, Work work, const Reply<Json>& reply);
  // The same test from memory, for what must work without the log.
  Result<Approver> known_as(std::string_view role) const;

  void whoami(const Reply<Json>& reply);
  void stop(const std::string& agent, const std::string& why, const Reply<Json>& reply);
  // Without an agent: the stop of every agent, or if there is none and not `keep_named`, those of single agents.
  void resume(const std::string& agent, bool keep_named, const Reply<Json>& reply);
  void enrol_key(const NewKey& key, const Reply<Json>& reply);

  void list_requests(int64_t after, int64_t limit, const Reply<Json>& reply);
  void show_request(const std::string& id, bool reveal, const Reply<Json>& reply);
  void answer_request(const Answer& answer, const Reply<Json>& reply);

  void list_sessions(int64_t limit, const Reply<Json>& reply);
  void show_session(const SessionName& name, const Reply<Json>& reply);
  void show_timeline(const SessionName& name, int64_t before, int64_t limit, const Reply<Json>& reply);
  void clear_session(const SessionName& name, const std::string& why, const Reply<Json>& reply);

  // Ends its sandbox too. The answer says whether the erasure is `finished`, and if not, the `problem`.
  void erase_session(const SessionName& name, const std::string& why, const Reply<Json>& reply);
  void expire_payloads(const Reply<Json>& reply);

  void list_files(const std::string& path, const Reply<Json>& reply);
  void clear_files(const std::string& path, const std::string& why, const Reply<Json>& reply);

  void explain(int64_t record, bool reveal, const Reply<Json>& reply);
  // Judges a call as it would be judged in that session now. Nothing changes.
  void try_call(const SessionName& name, Call call, const Reply<Json>& reply) {
    try_call_in(nullptr, name, std::move(call), reply);
  }
  // A page of records with their payloads, unmasked, for judging again.
  void read_records(int64_t from, const Reply<Json>& reply);

  void show_policy(const Reply<Json>& reply);
  void reload_policy(const Reply<Json>& reply);

 private:
  void try_call_in(Unlocked storage, const SessionName& name, Call call, const Reply<Json>& reply);
  // As an administrator, once nothing is left of the session's sandbox, unless that `is_spared`.
  using SessionTest = bool (*)(audit::Log& log, const Session& session);
  using SessionWork = std::function<Result<Json>(audit::Log& log, const Approver& by, int64_t session)>;
  void without_sandbox(const SessionName& name, const std::string& why, SessionTest is_spared, SessionWork work,
                       const Reply<Json>& reply);

  Engine& engine_;
  Operator who_;
};

}  // namespace interlock::engine
