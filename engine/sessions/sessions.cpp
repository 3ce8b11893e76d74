#include "engine/sessions/sessions.h"

#include <array>

#include "engine/sessions/payload_keys.h"
#include "rules/arguments/arguments.h"
#include "rules/facts/payload.h"

namespace interlock::engine {
namespace {

// Past these, older words no longer vouch.
constexpr size_t kMaxWordBytes = 2 << 20;
constexpr int kMaxTexts = 500;
constexpr std::string_view kPrintPurpose = "fingerprints";

// The levels stand beside `sealed`, which holds their causes, so that they outlast the session's key.
constexpr std::array kTables = {R"sql(
  CREATE TABLE sessions(
    id INTEGER PRIMARY KEY, agent TEXT NOT NULL, user INTEGER NOT NULL, name TEXT NOT NULL, key INTEGER NOT NULL,
    data INTEGER NOT NULL DEFAULT 0, untrusted INTEGER NOT NULL DEFAULT 0, last_command INTEGER NOT NULL DEFAULT 0,
    sealed BLOB NOT NULL DEFAULT x'', UNIQUE(name, agent, user));
  CREATE TABLE words(session INTEGER, is_prompt INTEGER, record INTEGER, PRIMARY KEY(session, is_prompt, record))
    WITHOUT ROWID;
  CREATE TABLE prints(session INTEGER, print BLOB, PRIMARY KEY(session, print)) WITHOUT ROWID;
  CREATE TABLE counts(scope TEXT, rule TEXT, time INTEGER, calls INTEGER NOT NULL, PRIMARY KEY(scope, rule, time))
    WITHOUT ROWID;
)sql"};

// A deleted agent's sessions stay only so that their payloads can be found.
constexpr std::string_view kOfLivingAgent = "(agent, user) NOT IN (SELECT name, user FROM agents WHERE state = 2)";

std::string context_of(int64_t id) { return fmt::format("interlock session v1\n{}", id); }

// A count for the minute is the agent's, so that starting new sessions gains nothing.
std::string scope_of(const Session& session, const rules::Quota& quota) {
  return quota.per_minute ? session.caller.agent_key() : std::to_string(session.id);
}

}  // namespace

rules::Labels Session::pending() const {
  rules::Labels all;
  for (const auto& [decision, search] : searches) all.raise(search.found, decision);
  return all;
}

Result<void> Sessions::migrate(Database& database) { return database.migrate("sessions", kTables); }

Result<std::vector<Session>> Sessions::select(std::string_view condition, Database::Values values) {
  const std::string sql = fmt::format(
      "SELECT id, agent, user, name, key, data, untrusted, last_command, sealed FROM sessions WHERE {}", condition);
  TRY_SET(const std::vector<Row> rows, log_.database().all(sql, values));
  std::vector<Session> sessions;
  for (const Row& row : rows) {
    Session& session = sessions.emplace_back(
        Session{row.integer(0), {row.bytes(1), static_cast<uid_t>(row.integer(2)), row.bytes(3)}, row.integer(4)});
    if (!row.bytes(8).empty()) {
      TRY_SET(const SecretKey key, log_.key(session.key));
      const std::optional<std::string> text = key.open(row.bytes(8), context_of(session.id));
      if (!text) return unavailable("what is stored of the session {} was altered", session.caller.session);
      TRY_SET(const Json details, Json::parse(*text));
      session.labels = codec::read<rules::Labels>(details["labels"]);
      session.workspace = details["workspace"].string();
      for (const Json& search : details["searches"].items())
        session.searches[search["decision"].integer()] = {codec::read<rules::Labels>(search),
                                                          search["unsought"].strings()};
    }
    session.labels.data.level = std::max(session.labels.data.level, static_cast<int>(row.integer(5)));
    session.labels.untrusted.level = std::max(session.labels.untrusted.level, static_cast<int>(row.integer(6)));
    session.last_command = row.integer(7);
  }
  return sessions;
}

Result<std::optional<Session>> Sessions::find(const Caller& caller) {
  TRY_SET(std::vector<Session> found,
          select("name = ? AND agent = ? AND user = ?", {caller.session, caller.agent, caller.user}));
  if (found.empty()) return std::optional<Session>();
  return std::optional(std::move(found.front()));
}

Result<Session> Sessions::find(const SessionName& name) {
  std::vector<Session> found;
  for (const std::string_view which : {kOfLivingAgent, std::string_view("1")}) {
    TRY_SET(found, select(fmt::format("name = ? AND ? IN ('', agent) AND ? IN (-1, user) AND {}", which),
                          {name.name, name.agent, name.user.value_or(-1)}));
    if (!found.empty()) break;
  }
  if (found.empty()) return invalid("there is no session \"{}\"; `interlock sessions list` shows them", name.name);
  if (found.size() > 1) return invalid("{} sessions are named \"{}\"; add --agent or --user", found.size(), name.name);
  return std::move(found.front());
}

Result<Session> Sessions::open(const Caller& caller) {
  TRY_SET(std::optional<Session> known, find(caller));
  if (known) return std::move(*known);
  TRY_SET(const audit::KeyId key, log_.new_key());
  TRY_SET(const int64_t id,
          log_.database().number("INSERT INTO sessions(agent, user, name, key) VALUES(?, ?, ?, ?) RETURNING id",
                                 {caller.agent, caller.user, caller.session, key}));
  return Session{id, {caller.agent, caller.user, caller.session}, key};
}

Result<Session> Sessions::get(int64_t id) {
  TRY_SET(std::vector<Session> found, select("id = ?", {id}));
  if (found.empty()) return unavailable("the database has lost session {}", id);
  return std::move(found.front());
}

Result<std::vector<Session>> Sessions::named(const std::string& name, int64_t limit) {
  if (name.empty()) return select(fmt::format("{} ORDER BY id DESC LIMIT ?", kOfLivingAgent), {limit});
  return select("name = ? ORDER BY id DESC LIMIT ?", {name, limit});
}

Result<void> Sessions::save(const Session& session) {
  TRY_SET(const SecretKey key, log_.key(session.key));
  Json details = Json::object({{"labels", codec::write(session.labels)}, {"workspace", session.workspace}});
  if (!session.searches.empty()) {
    details.set("searches", json_array(session.searches, [](const auto& search) {
                  return codec::write(search.second.found)
                      .set("decision", search.first)
                      .set("unsought", search.second.unsought);
                }));
  }
  const std::string sealed = key.seal(details.dump(), context_of(session.id));
  return log_.database().run(
      "UPDATE sessions SET data = ?, untrusted = ?, last_command = ?, sealed = ? WHERE id = ?",
      {session.labels.data.level, session.labels.untrusted.level, session.last_command, Blob{sealed}, session.id});
}

Result<void> Sessions::start_afresh(Session& session, int64_t erasure) {
  TRY_SET(session.key, log_.new_key());
  session.workspace.clear();
  session.labels.raise(session.pending(), erasure);
  session.searches.clear();
  for (rules::Score* label : {&session.labels.data, &session.labels.untrusted}) {
    if (label->level > 0) *label = {label->level, "something that is now erased", label->rule, erasure};
  }
  TRY(log_.database().run("UPDATE sessions SET key = ? WHERE id = ?", {session.key, session.id}));
  TRY(log_.database().run("DELETE FROM prints WHERE session = ?", {session.id}));
  return save(session);
}

Result<bool> Sessions::raise(Session& session, const rules::Labels& by, int64_t record) {
  if (by.data.level <= session.labels.data.level && by.untrusted.level <= session.labels.untrusted.level) return false;
  session.labels.raise(by, record);
  TRY(save(session));
  return true;
}

Result<int64_t> Sessions::record(const Session& session, std::string_view kind, Json fields, const Json& payload) {
  const Json whose = session.caller.fields();
  for (const Json::Member& field : whose.members()) {
    if (fields.find(field.key) == nullptr) fields.set(field.key, field.value);
  }
  TRY_SET(const audit::KeyId key, payload.is_null() ? session.key : PayloadKeys(log_).use(session.id));
  return log_.append(kind, std::move(fields), key, payload);
}

Result<std::vector<rules::VouchingText>> Sessions::words(const Session& session) {
  TRY_SET(const std::vector<Row> rows,
          log_.database().all("SELECT record FROM words WHERE session = ? ORDER BY is_prompt DESC, record DESC LIMIT ?",
                              {session.id, kMaxTexts}));
  std::vector<rules::VouchingText> texts;
  size_t bytes = 0;
  for (const Row& row : rows) {
    if (bytes > kMaxWordBytes) break;
    TRY_SET(const Json envelope, log_.envelope(row.integer(0)));
    TRY_SET(const Json payload, log_.payload(envelope));
    if (payload.is_null()) continue;  // erased
    rules::VouchingText voucher{rules::as_text(payload[payload.find("text") != nullptr ? "text" : "output"])};
    if (const Json* decision = envelope.find("decision")) {
      TRY_SET(const Json asking, log_.envelope(decision->integer()));
      TRY_SET(const Json call, log_.payload(asking));
      if (call.is_null()) continue;
      voucher.asked = rules::as_text(call["request"]["args"]);
    }
    bytes += voucher.text.size() + voucher.asked.size();
    texts.push_back(std::move(voucher));
  }
  return texts;
}

Result<rules::SessionState> Sessions::recall(const Session& session, const rules::Policy& policy,
                                             const rules::Targets& targets, const rules::Facts& facts) {
  rules::SessionState state{.labels = session.labels, .pending = session.pending()};
  if (const auto seeking = rules::needing_vouching(policy, targets, facts); !seeking.empty()) {
    TRY_SET(const std::vector<rules::VouchingText> texts, words(session));
    state.vouched = rules::vouched_by(texts, seeking);
  }
  if (!policy.rules.has_quotas()) return state;
  for (const rules::Rule& rule : policy.rules) {
    if (!rule.after) continue;
    TRY_SET(const int64_t calls,
            log_.database().number(
                "SELECT sum(calls) FROM counts WHERE scope = ? AND rule = ? AND time > ?",
                {scope_of(session, *rule.after), rule.id, rule.after->per_minute ? log_.now() - kMinute : -1}));
    if (calls > 0) state.counts[rule.id] = static_cast<int>(calls);
  }
  return state;
}

Result<void> Sessions::count(const Session& session, const rules::Policy& policy, const Strings& rules) {
  if (rules.empty()) return {};
  for (const rules::Rule& rule : policy.rules) {
    if (!rule.after || !includes(rules, rule.id)) continue;
    const std::string scope = scope_of(session, *rule.after);
    const Millis time = rule.after->per_minute ? log_.now() : 0;
    TRY(log_.database().run("DELETE FROM counts WHERE scope = ? AND rule = ? AND time < ?",
                            {scope, rule.id, time - kMinute}));
    TRY(log_.database().run("INSERT INTO counts VALUES(?, ?, ?, 1) ON CONFLICT DO UPDATE SET calls = calls + 1",
                            {scope, rule.id, time}));
  }
  return {};
}

Result<void> Sessions::add_words(const Session& session, int64_t record, bool is_prompt) {
  return log_.database().run("INSERT INTO words VALUES(?, ?, ?)", {session.id, is_prompt, record});
}

Result<rules::Scanner> Sessions::scanner(const Session& session) {
  TRY_SET(const SecretKey key, log_.key(session.key));
  Strings prints;
  TRY(log_.database().each("SELECT print FROM prints WHERE session = ?", {session.id}, [&](const Row& row) {
    prints.push_back(row.bytes(0));
    return true;
  }));
  return rules::Scanner(key.derive(kPrintPurpose), prints);
}

Result<bool> Sessions::take_output(Session& session, std::string_view output, int data, int64_t record) {
  TRY_SET(const SecretKey key, log_.key(session.key));
  const rules::ScanResult sighting = rules::Scanner(key.derive(kPrintPurpose), {}).inspect(output, data);
  if (!sighting.fingerprints.empty()) {
    TRY_SET(int64_t kept, log_.database().number("SELECT count(*) FROM prints WHERE session = ?", {session.id}));
    for (const std::string& print : sighting.fingerprints) {
      if (kept >= static_cast<int64_t>(rules::kMaxFingerprints)) break;
      TRY_SET(const int64_t added, log_.database().number("INSERT OR IGNORE INTO prints VALUES(?, ?) RETURNING 1",
                                                          {session.id, Blob{print}}));
      kept += added;
    }
  }
  return raise(session, sighting.raises, record);
}

}  // namespace interlock::engine
