#include "engine/ledgers/totals.h"

#include "rules/policy/totals.h"

namespace interlock::engine {
namespace {

Result<Amount> stored_amount(const std::string& text) {
  if (const std::optional<Amount> amount = Amount::restore(text)) return *amount;
  return unavailable("the table of totals was altered");
}

}  // namespace

Result<void> Totals::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE totals(
      scope TEXT, rule TEXT, name BLOB, time INTEGER, expires INTEGER NOT NULL, sum_before TEXT NOT NULL,
      sum_after TEXT NOT NULL, PRIMARY KEY(scope, rule, name, time)) WITHOUT ROWID;
    CREATE INDEX totals_by_expiry ON totals(expires);
  )sql"};
  return database_.migrate("totals", kSteps);
}

Result<Totals::Latest> Totals::latest(const Sum& sum) {
  TRY_SET(const std::optional<Row> row,
          database_.first(
              "SELECT time, sum_after FROM totals WHERE scope = ? AND rule = ? AND name = ? ORDER BY time DESC LIMIT 1",
              {sum.scope, sum.rule, Blob{sum.name}}));
  if (!row) return Latest();
  TRY_SET(const Amount amount, stored_amount(row->bytes(1)));
  return Latest{row->integer(0), amount};
}

Result<Amount> Totals::since(const Sum& sum, Millis time) {
  TRY_SET(
      const std::optional<Row> oldest,
      database_.first(
          "SELECT sum_before FROM totals WHERE scope = ? AND rule = ? AND name = ? AND time > ? ORDER BY time LIMIT 1",
          {sum.scope, sum.rule, Blob{sum.name}, time}));
  if (!oldest) return Amount();
  TRY_SET(const Amount before, stored_amount(oldest->bytes(0)));
  TRY_SET(const Latest last, latest(sum));
  return last.sum - before;
}

Result<void> Totals::add(const Sum& sum, const Amount& amount, Millis time, Millis expires) {
  TRY_SET(const Latest last, latest(sum));
  // The rows must stay in order if the clock is set back.
  return database_.run(
      "INSERT INTO totals VALUES(?, ?, ?, ?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET sum_after = excluded.sum_after, expires = max(expires, excluded.expires)",
      {sum.scope, sum.rule, Blob{sum.name}, std::max(time, last.time), expires, last.sum.text(),
       (last.sum + amount).text()});
}

Result<void> Totals::remove_expired(Millis now) {
  return database_.run("DELETE FROM totals WHERE expires <= ?", {now});
}

Result<void> Totals::forget_keys(const std::string& scope) {
  TRY(database_.run("DELETE FROM totals WHERE scope = ? AND name != ?", {scope, Blob{rules::kSumOfAll}}));
  return database_.run(
      "INSERT INTO totals SELECT scope, rule, ?, time, expires, sum_before, sum_after FROM totals WHERE scope = ?",
      {Blob{rules::kSumOfUnclear}, scope});
}

Result<void> Totals::remove_all(const std::string& scope) {
  return database_.run("DELETE FROM totals WHERE scope = ?", {scope});
}

}  // namespace interlock::engine
