#include "fleet/verify/pins.h"

#include <tuple>

#include "base/time/time.h"

namespace interlock::fleet {
namespace {

constexpr std::array kPinTables = {R"sql(
  CREATE TABLE pins(origin TEXT PRIMARY KEY, key TEXT NOT NULL, newest TEXT NOT NULL, name TEXT NOT NULL,
                    size INTEGER NOT NULL, root BLOB NOT NULL, retired INTEGER NOT NULL);
  CREATE TABLE shown(id TEXT PRIMARY KEY, ballot BLOB NOT NULL, time INTEGER NOT NULL);
)sql"};
constexpr std::string_view kSelectPins = "SELECT key, newest, name, size, root, retired FROM pins ";
// Far longer than anyone takes between reading a request and answering it.
constexpr Millis kShownIsKept = 30 * kDay;

Result<Pin> pin_from(const Row& row) {
  const Result<audit::VerifierKey> key = audit::VerifierKey::parse(row.bytes(0));
  const Result<audit::VerifierKey> newest = audit::VerifierKey::parse(row.bytes(1));
  const std::optional<Digest> root = to_digest(row.bytes(4));
  if (!key || !newest || !root) return unavailable("fleet/pins.db in the home is damaged; restore it from a backup");
  return Pin{*key, *newest, row.bytes(2), static_cast<uint64_t>(row.integer(3)), *root, row.integer(5) != 0};
}

}  // namespace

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

Result<Pins> Pins::open(const Home& home) {
  TRY(make_folders(fleet_folder(home)));
  TRY_SET(Database database, Database::open(fleet_folder(home) + "/pins.db", Database::Mode::write));
  TRY(database.run("PRAGMA busy_timeout = 30000"));
  TRY(database.run("BEGIN IMMEDIATE"));
  TRY(database.migrate("fleet", kPinTables));
  TRY(database.run("DELETE FROM shown WHERE time < ?", {wall_clock() - kShownIsKept}));
  TRY(database.run("COMMIT"));
  return Pins(std::move(database));
}

Result<std::optional<Pin>> Pins::find(const std::string& origin) {
  TRY_SET(const std::optional<Row> row, database_.first(std::string(kSelectPins) + "WHERE origin = ?", {origin}));
  if (!row) return std::optional<Pin>();
  TRY_SET(Pin pin, pin_from(*row));
  return std::optional(std::move(pin));
}

Result<std::vector<Pin>> Pins::all() {
  TRY_SET(const std::vector<Row> rows, database_.all(std::string(kSelectPins) + "ORDER BY name, origin"));
  std::vector<Pin> pins;
  for (const Row& row : rows) {
    TRY_SET(Pin pin, pin_from(row));
    pins.push_back(std::move(pin));
  }
  return pins;
}

Result<void> Pins::replace(const Pin& pin) {
  return database_.run(
      "INSERT OR REPLACE INTO pins VALUES(?, ?, ?, ?, ?, ?, ?)",
      {pin.key.name, pin.key.text(), pin.newest.text(), pin.name, pin.size, Blob{bytes_of(pin.root)}, pin.retired});
}

Result<void> Pins::in_transaction(const std::function<Result<void>()>& work) {
  TRY(database_.run("BEGIN IMMEDIATE"));
  Result<void> done = work();
  if (done) done = database_.run("COMMIT");
  if (!done) std::ignore = database_.run("ROLLBACK");
  return done;
}

Result<std::vector<Pin>> Pins::add(const std::vector<audit::VerifierKey>& keys, const Change& change) {
  std::vector<Pin> changed;
  for (const audit::VerifierKey& key : keys) {
    TRY_SET(const std::optional<Pin> present, find(key.name));
    Pin& pin = changed.emplace_back(present && !change.replace ? *present : Pin{key, key});
    if (pin.key != key && pin.newest != key) {
      return unavailable("another key is pinned for {}, and nothing was changed. If that one is wrong, add --replace",
                         key.name);
    }
    if (!change.name.empty()) pin.name = change.name;
    pin.retired = pin.retired || change.retire;
  }
  TRY(in_transaction([&]() -> Result<void> {
    for (const Pin& pin : changed) TRY(replace(pin));
    return {};
  }));
  return changed;
}

Result<void> Pins::advance(const std::optional<Pin>& before, const Pin& seen) {
  if (before && before->newest == seen.newest && !before->name.empty() && before->size >= seen.size) return {};
  return in_transaction([&]() -> Result<void> {
    TRY_SET(const std::optional<Pin> present, find(seen.key.name));
    Pin pin = present.value_or(seen);
    if (pin.key != seen.key) return unavailable("another key has just been pinned for {}; try again", seen.key.name);
    if (before && before->newest == pin.newest) pin.newest = seen.newest;
    if (pin.name.empty()) pin.name = seen.name;
    if (seen.size > pin.size) std::tie(pin.size, pin.root) = std::tie(seen.size, seen.root);
    return replace(pin);
  });
}

Result<bool> Pins::is_as_first_shown(const std::string& id, const Json& ballot) {
  const Digest digest = sha256({ballot.dump()});
  TRY(database_.run("INSERT OR IGNORE INTO shown VALUES(?, ?, ?)", {id, Blob{bytes_of(digest)}, wall_clock()}));
  TRY_SET(const std::optional<Row> first, database_.first("SELECT ballot FROM shown WHERE id = ?", {id}));
  return first && first->bytes(0) == bytes_of(digest);
}

}  // namespace interlock::fleet
