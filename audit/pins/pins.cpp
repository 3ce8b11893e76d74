#include "audit/pins/pins.h"

#include <tuple>

#include "base/time/time.h"

namespace interlock::audit {
namespace {

constexpr std::array kPinTables = {R"sql(
  CREATE TABLE pins(origin TEXT PRIMARY KEY, key TEXT NOT NULL, newest TEXT NOT NULL, name TEXT NOT NULL,
                    size INTEGER NOT NULL, root BLOB NOT NULL, retired INTEGER NOT NULL);
  CREATE TABLE shown(id TEXT PRIMARY KEY, ballot BLOB NOT NULL, time INTEGER NOT NULL);
)sql"};
constexpr std::string_view kSelectPins = "SELECT key, newest, name, size, root, retired FROM pins ";
// Far longer than anyone takes between reading a request and answering it.
constexpr Millis kShownIsKept = 30 * kDay;

std::string pins_path(const Home& home) { return home.fleet_folder() + "/pins.db"; }

Result<Pin> pin_from(const Row& row) {
  const Result<VerifierKey> key = VerifierKey::parse(row.bytes(0));
  const Result<VerifierKey> newest = VerifierKey::parse(row.bytes(1));
  const std::optional<Digest> root = to_digest(row.bytes(4));
  if (!key || !newest || !root) return unavailable("fleet/pins.db in the home is damaged; restore it from a backup");
  return Pin{*key, *newest, row.bytes(2), static_cast<uint64_t>(row.integer(3)), *root, row.integer(5) != 0};
}

}  // namespace

Result<Pins> Pins::open(const Home& home) {
  TRY(make_folders(home.fleet_folder()));
  TRY_SET(Database database, Database::open(pins_path(home), Database::Mode::write));
  TRY(database.run("PRAGMA busy_timeout = 30000"));
  TRY(database.run("BEGIN IMMEDIATE"));
  TRY(database.migrate("fleet", kPinTables));
  TRY(database.run("DELETE FROM shown WHERE time < ?", {wall_clock() - kShownIsKept}));
  TRY(database.run("COMMIT"));
  return Pins(std::move(database));
}

Result<std::vector<Pin>> Pins::read(const Home& home) {
  if (!exists(pins_path(home))) return std::vector<Pin>();
  TRY_SET(Database database, Database::open(pins_path(home), Database::Mode::read));
  TRY(database.check_version("fleet", kPinTables.size()));
  return Pins(std::move(database)).all();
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

Result<std::vector<Pin>> Pins::add(const std::vector<VerifierKey>& keys, const Change& change) {
  std::vector<Pin> changed;
  for (const VerifierKey& key : keys) {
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

}  // namespace interlock::audit
