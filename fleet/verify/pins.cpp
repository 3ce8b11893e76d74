#include "fleet/verify/pins.h"

namespace interlock::fleet {

Enrolled Enrolled::at(const Table& rows, int row) {
  return {rows.integer(row, 0), std::string(rows.text(row, 1)), std::string(rows.text(row, 2)),
          std::string(rows.text(row, 3))};
}

Result<audit::KeyHistory> keys_of(Postgres& database, const Enrolled& host, const std::optional<Pin>& pin) {
  TRY_SET(const Table rows, database.run("SELECT evidence FROM interlock.rotations WHERE host = $1 ORDER BY number",
                                         {std::to_string(host.id)}));
  std::vector<audit::Rotation> rotations;
  for (int row = 0; row < rows.size(); ++row) {
    TRY_SET(audit::Rotation rotation, audit::Rotation::from_json(Json::parse(rows.text(row, 0)).value_or(Json())));
    rotations.push_back(std::move(rotation));
  }
  const Result<audit::VerifierKey> first = audit::VerifierKey::parse(host.key);
  if (!first || first->name != host.origin || printable(host.origin) != host.origin)
    return invalid("the database has no key of that origin for it");
  TRY_SET(audit::KeyHistory keys, audit::KeyHistory::walk(*first, rotations));
  if (keys.first() != *first) return invalid("the key that the database has for it is not its first");
  const auto has = [&](const audit::VerifierKey& key) {
    return std::ranges::count(keys.terms(), key, &audit::KeyHistory::Term::key) > 0;
  };
  if (!pin || (has(pin->key) && has(pin->newest))) return keys;
  return invalid("its keys in the database do not include {}, which is pinned here",
                 (has(pin->key) ? pin->newest : pin->key).text());
}

}  // namespace interlock::fleet
