// What is remembered of each session. It is in the log's database, and for the journal's thread alone.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/write/log.h"
#include "engine/call/call.h"
#include "rules/facts/decision.h"
#include "rules/gather/content.h"
#include "rules/gather/targets.h"

namespace interlock::engine {

struct Session {
  int64_t id = 0;
  Caller caller;
  audit::KeyId key = 0;
  rules::Labels labels;
  std::string workspace;     // empty until a call pins it
  int64_t last_command = 0;  // the decision on it
  // What its searches may have found, by their decisions. It counts until their output shows what they did find.
  struct Search {
    rules::Labels found;
    Strings unsought;  // its folders, until `found` is worked out, which is seldom needed
  };
  std::map<int64_t, Search> searches;

  rules::Labels pending() const;

  Json labels_json() const {
    return Json::object({{"data", labels.data.level}, {"untrusted", labels.untrusted.level}});
  }
};

// An operator's name for a session; the agent and user are needed only to tell two of one name apart.
struct SessionName {
  std::string name;
  std::string agent;
  std::optional<int64_t> user;
};

class Sessions {
 public:
  static Result<void> migrate(Database& database);
  explicit Sessions(audit::Log& log) : log_(log) {}

  // Creates it on first sight.
  Result<Session> open(const Caller& caller);
  Result<std::optional<Session>> find(const Caller& caller);
  Result<Session> find(const SessionName& name);
  Result<Session> get(int64_t id);
  // Of any agent; every session if `name` is empty. Newest first.
  Result<std::vector<Session>> named(const std::string& name, int64_t limit);
  Result<void> save(const Session& session);
  // Gives it a new key, and forgets all that the old one sealed but the levels of its labels.
  Result<void> start_afresh(Session& session, int64_t erasure);
  // Returns whether either label rose.
  Result<bool> raise(Session& session, const rules::Labels& by, int64_t record);

  // Appends a record of this session's, with its payload under a key of the session's.
  Result<int64_t> record(const Session& session, std::string_view kind, Json fields, const Json& payload = {});

  // All that the evaluator is told of the session, for this call.
  Result<rules::SessionState> recall(const Session& session, const rules::Policy& policy, const rules::Targets& targets,
                                     const rules::Facts& facts);
  Result<void> count(const Session& session, const rules::Policy& policy, const Strings& rules);
  // The `text` or `output` in that record's payload vouches for what it names.
  Result<void> add_words(const Session& session, int64_t record, bool is_prompt);

  Result<rules::Scanner> scanner(const Session& session);
  // Raises the labels by what is in a call's output, and remembers its secrets. Returns whether either rose.
  Result<bool> take_output(Session& session, std::string_view output, int data, int64_t record);

 private:
  Result<std::vector<Session>> select(std::string_view condition, Database::Values values);
  Result<std::vector<rules::VouchingText>> words(const Session& session);

  audit::Log& log_;
};

}  // namespace interlock::engine
