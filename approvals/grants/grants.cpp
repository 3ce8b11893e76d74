#include "approvals/grants/grants.h"

#include "approvals/requests/requests.h"

namespace interlock::approvals {
namespace {

bool applies(const Grant& grant, const HeldCall& call) {
  return (grant.whole_agent || grant.session == call.session) && call.now < grant.until &&
         grant.policy == call.policy && !has_risen(grant.data, call.data, call.threshold) &&
         !has_risen(grant.untrusted, call.untrusted, call.threshold);
}

}  // namespace

Strings covering(const std::vector<Grant>& grants, const HeldCall& call) {
  Strings ids;
  for (const std::vector<Digest>& ground : call.grounds) {
    const auto found = std::ranges::find_if(grants, [&](const Grant& grant) {
      return applies(grant, call) && std::ranges::find_first_of(ground, grant.grounds) != ground.end();
    });
    if (found == grants.end()) return {};
    add_once(ids, found->id);
  }
  return ids;
}

Result<void> Grants::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE grants(
      id TEXT PRIMARY KEY, agent TEXT NOT NULL, session INTEGER NOT NULL, whole_agent INTEGER NOT NULL,
      data INTEGER NOT NULL, untrusted INTEGER NOT NULL, policy TEXT NOT NULL, until INTEGER NOT NULL,
      approver TEXT NOT NULL, record INTEGER NOT NULL, grounds BLOB NOT NULL, uses INTEGER NOT NULL);
  )sql",
                                        R"sql(
    ALTER TABLE grants ADD COLUMN basis TEXT NOT NULL DEFAULT '';
    ALTER TABLE grants ADD COLUMN is_answer INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX grants_by_agent ON grants(agent, is_answer, record);
  )sql"};
  return database_.migrate("grants", kSteps);
}

Result<std::vector<Grant>> Grants::select(std::string_view condition, Database::Values values) {
  TRY_SET(const std::vector<Row> rows,
          database_.all(fmt::format("SELECT * FROM grants WHERE {} ORDER BY record", condition), values));
  std::vector<Grant> grants;
  for (const Row& row : rows) {
    Grant& grant = grants.emplace_back(Grant{row.bytes(0), row.bytes(1), row.integer(2), row.integer(3) != 0,
                                             static_cast<int>(row.integer(4)), static_cast<int>(row.integer(5)),
                                             row.bytes(6), row.integer(7), row.bytes(8), row.integer(9)});
    for (std::string_view rest = row.bytes(10); rest.size() >= sizeof(Digest); rest.remove_prefix(sizeof(Digest))) {
      grant.grounds.push_back(*to_digest(rest.substr(0, sizeof(Digest))));
    }
    grant.uses = row.integer(11);
    grant.basis = row.bytes(12);
    grant.is_answer = row.integer(13) != 0;
  }
  return grants;
}

Result<void> Grants::add(const Grant& grant) {
  std::string grounds;
  for (const Digest& ground : grant.grounds) grounds += bytes_of(ground);
  return database_.run(
      "INSERT INTO grants VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
      {grant.id, grant.agent, grant.session, grant.whole_agent, grant.data, grant.untrusted, grant.policy, grant.until,
       grant.approver, grant.record, Blob{grounds}, grant.basis, grant.is_answer});
}

Result<std::vector<Grant>> Grants::all() { return select("1", {}); }
Result<std::vector<Grant>> Grants::of_agent(const std::string& agent) { return select("agent = ?", {agent}); }
Result<std::vector<Grant>> Grants::answers_of(const std::string& agent) {
  return select("agent = ? AND is_answer = 1", {agent});
}
Result<std::vector<Grant>> Grants::overdue(Millis now) { return select("until <= ?", {now}); }

Result<void> Grants::count_use(const std::string& id) {
  return database_.run("UPDATE grants SET uses = uses + 1 WHERE id = ?", {id});
}

Result<void> Grants::move_to_policy(const std::string& id, const std::string& policy) {
  return database_.run("UPDATE grants SET policy = ? WHERE id = ?", {policy, id});
}

Result<void> Grants::remove(const std::string& id) { return database_.run("DELETE FROM grants WHERE id = ?", {id}); }

}  // namespace interlock::approvals
