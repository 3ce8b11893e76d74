#include "approvals/requests/requests.h"

namespace interlock::approvals {
namespace {

constexpr size_t kIdLength = 8;

constexpr std::array kTables = {R"sql(
  CREATE TABLE requests(
    id TEXT NOT NULL UNIQUE, binding BLOB NOT NULL, session INTEGER NOT NULL, record INTEGER NOT NULL,
    data INTEGER NOT NULL, untrusted INTEGER NOT NULL, rules TEXT NOT NULL, state INTEGER NOT NULL,
    created INTEGER NOT NULL, expires INTEGER NOT NULL, answer INTEGER NOT NULL DEFAULT 0,
    agent TEXT NOT NULL DEFAULT '', quorum TEXT NOT NULL DEFAULT '{}');
  CREATE INDEX requests_by_binding ON requests(binding, record);
  CREATE INDEX open_requests ON requests(expires) WHERE state < 2;
  CREATE INDEX open_requests_by_session ON requests(session, state) WHERE state < 2;
  CREATE INDEX open_requests_by_agent ON requests(agent, state) WHERE state < 2;
  CREATE INDEX pending_requests ON requests(record) WHERE state = 0;
  CREATE TABLE votes(request TEXT, approver TEXT, record INTEGER NOT NULL, PRIMARY KEY(request, approver))
    WITHOUT ROWID;
)sql"};

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array kNames = {"pending", "approved", "denied", "expired", "void", "used"};
  return kNames.at(static_cast<size_t>(state));
}

bool Terms::are_outdated_by(const Terms& current, int threshold) const {
  return has_risen(data, current.data, threshold) || has_risen(untrusted, current.untrusted, threshold) ||
         current.quorum != quorum || current.rules != rules;
}

State Request::state_at(Millis now) const {
  return (state == State::pending || state == State::approved) && now >= expires ? State::expired : state;
}

Result<void> Requests::migrate() { return database_.migrate("requests", kTables, 2); }

Result<std::vector<Request>> Requests::select(std::string_view condition, Database::Values values) {
  const std::string sql = fmt::format(
      "SELECT id, session, record, data, untrusted, quorum, rules, state, created, expires, answer, "
      "(SELECT group_concat(approver, char(10)) FROM votes WHERE request = id), agent FROM requests WHERE {}",
      condition);
  TRY_SET(const std::vector<Row> rows, database_.all(sql, values));
  std::vector<Request> requests;
  for (const Row& row : rows) {
    const auto small = [&](size_t column) { return static_cast<int>(row.integer(column)); };
    TRY_SET(const Json quorum, Json::parse(row.bytes(5)));
    Request& request =
        requests.emplace_back(Request{row.bytes(0), row.bytes(12), row.integer(1), row.integer(2),
                                      Terms{small(3), small(4), Quorum::from(quorum), row.bytes(6)},
                                      static_cast<State>(small(7)), row.integer(8), row.integer(9), row.integer(10)});
    for (const std::string_view name : split(row.bytes(11), '\n')) {
      if (!name.empty()) request.voters.emplace_back(name);
    }
  }
  return requests;
}

Result<std::optional<Request>> Requests::select_one(std::string_view condition, Database::Values values) {
  TRY_SET(std::vector<Request> found, select(condition, values));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

Result<Request> Requests::open(const Digest& binding, Request request) {
  request.id = random_id(kIdLength);
  request.state = State::pending;
  TRY(database_.run("INSERT INTO requests VALUES(?, ?, ?, ?, ?, ?, ?, 0, ?, ?, 0, ?, ?)",
                    {request.id, Blob{bytes_of(binding)}, request.session, request.record, request.terms.data,
                     request.terms.untrusted, request.terms.rules, request.created, request.expires, request.agent,
                     request.terms.quorum.json().dump()}));
  return request;
}

Result<std::optional<Request>> Requests::find(std::string_view id) { return select_one("id = ?", {lower(trim(id))}); }

Result<std::optional<Request>> Requests::latest_for(const Digest& binding) {
  return select_one("binding = ? ORDER BY record DESC LIMIT 1", {Blob{bytes_of(binding)}});
}

Result<bool> Requests::is_bound(std::string_view id, const Digest& binding) {
  TRY_SET(const std::vector<Request> found, select("id = ? AND binding = ?", {id, Blob{bytes_of(binding)}}));
  return !found.empty();
}

Result<std::vector<Request>> Requests::pending(Millis now, int64_t after, int64_t limit) {
  return select("state = 0 AND expires > ? AND record > ? ORDER BY record LIMIT ?", {now, after, limit});
}

// "state < 2" is spelled out in each of these, or SQLite would not use the indexes of open requests.
Result<int64_t> Requests::count_pending() {
  return database_.number("SELECT count(*) FROM requests WHERE state < 2 AND state = 0");
}

Result<int64_t> Requests::count_pending(int64_t session) {
  return database_.number("SELECT count(*) FROM requests WHERE state < 2 AND session = ? AND state = 0", {session});
}

Result<int64_t> Requests::count_pending(const std::string& agent) {
  return database_.number("SELECT count(*) FROM requests WHERE state < 2 AND agent = ? AND state = 0", {agent});
}

Result<std::vector<Request>> Requests::all_open() { return select("state < 2", {}); }

Result<std::vector<Request>> Requests::open_of_session(int64_t session) {
  return select("state < 2 AND session = ?", {session});
}

Result<std::vector<Request>> Requests::open_of_agent(const std::string& agent) {
  return select("state < 2 AND agent = ?", {agent});
}

Result<std::vector<Request>> Requests::overdue(Millis now) { return select("state < 2 AND expires <= ?", {now}); }

Result<void> Requests::move(Request& request, State to) {
  TRY_SET(const int64_t changed,
          database_.number(
              "UPDATE requests SET state = ?, expires = ?, answer = ? WHERE id = ? AND state = ? RETURNING 1",
              {static_cast<int>(to), request.expires, request.answer, request.id, static_cast<int>(request.state)}));
  if (changed == 0) return invalid("request {} is no longer {}", request.id, name_of(request.state));
  request.state = to;
  return {};
}

Result<void> Requests::set_rules(const Request& request, const std::string& rules) {
  return database_.run("UPDATE requests SET rules = ? WHERE id = ?", {rules, request.id});
}

Result<std::vector<int64_t>> Requests::vote_records(const Request& request) {
  return database_.numbers("SELECT record FROM votes WHERE request = ? ORDER BY record", {request.id});
}

Result<void> Requests::add_voter(Request& request, const std::string& approver, int64_t record) {
  add_once(request.voters, approver);
  return database_.run("INSERT OR REPLACE INTO votes VALUES(?, ?, ?)", {request.id, approver, record});
}

Result<void> Requests::remove_all(const std::string& agent) {
  TRY(database_.run("DELETE FROM votes WHERE request IN (SELECT id FROM requests WHERE agent = ?)", {agent}));
  return database_.run("DELETE FROM requests WHERE agent = ?", {agent});
}

}  // namespace interlock::approvals
