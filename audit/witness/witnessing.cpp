#include "audit/witness/witnessing.h"

#include "audit/read/reader.h"
#include "audit/write/log.h"

namespace interlock::audit {
namespace {

WitnessAnswer no_cosignature(std::string error) { return {.error = std::move(error)}; }

// A witness may sign with several keys. Only the line that can be checked is kept.
WitnessAnswer read_cosignatures(const Offer& offer, const WitnessKey& witness, std::string_view body) {
  for (const std::string_view line : split(body, '\n')) {
    std::string note = fmt::format("{}{}\n", offer.note, line);
    if (const std::optional<Millis> time = cosigned_at(note, witness).value_or(std::nullopt))
      return {WitnessAnswer::Kind::cosigned, {witness.text(), offer.size, *time, std::move(note)}};
  }
  return no_cosignature("its answer has no good cosignature by the policy's key; check that key");
}

WitnessAnswer read_conflict(const Offer& offer, std::string_view body) {
  const std::optional<uint64_t> its_size = parse_count(trim(body));
  if (its_size && *its_size != offer.old_size)
    return {.kind = WitnessAnswer::Kind::other_size, .its_size = std::min<uint64_t>(*its_size, INT64_MAX)};
  // This is how version 1.0 of the protocol tells of another root for the same size.
  if (offer.old_size == offer.size && (its_size || body.empty()))
    return {.kind = WitnessAnswer::Kind::fork, .its_size = offer.size};
  return no_cosignature("it answered 409 without another size");
}

}  // namespace

Result<std::optional<Offer>> make_offer(Database& log, const WitnessKey& witness, std::optional<uint64_t> its_size) {
  TRY_SET(std::string note, latest_checkpoint(log));
  TRY_SET(const Checkpoint latest, Checkpoint::parse_unverified(note));
  TRY_SET(const uint64_t cosigned, log.number("SELECT max(size) FROM cosignatures WHERE witness = ? AND size <= ?",
                                              {witness.text(), latest.size}));
  if (!its_size && cosigned == latest.size) return std::optional<Offer>();
  Offer offer{std::min(its_size.value_or(cosigned), latest.size), latest.size, std::move(note), {}};
  offer.body = fmt::format("old {}\n", offer.old_size);
  if (offer.old_size > 0) {
    TRY_SET(const Proof proof, prove_consistency(offer.old_size, offer.size, stored_nodes(log)));
    for (const Digest& hash : proof) offer.body += to_base64(bytes_of(hash)) + "\n";
  }
  offer.body += "\n" + offer.note;
  return std::optional(std::move(offer));
}

WitnessAnswer read_answer(const Offer& offer, const WitnessKey& witness, int status, std::string_view body) {
  if (status == 200) return read_cosignatures(offer, witness, body);
  if (status == 409) return read_conflict(offer, body);
  if (status == 422) return {.kind = WitnessAnswer::Kind::fork, .its_size = offer.old_size};
  if (status != 403 && status != 404) return no_cosignature(fmt::format("it answered {}", status));
  return no_cosignature(
      fmt::format("it does not know this log or its key ({}); check the URL, and give it what `interlock audit key "
                  "--current` prints",
                  status));
}

Result<Json> raise_alarm(Log& log, const WitnessKey& witness, Json fields) {
  TRY_SET(const int64_t open, log.database().number("SELECT 1 FROM alarms WHERE witness = ?", {witness.text()}));
  if (open != 0) return Json();
  TRY_SET(const int64_t record, log.append("alarm", std::move(fields.set("witness", witness.text()))));
  TRY(log.database().run("INSERT INTO alarms VALUES(?, ?)", {record, witness.text()}));
  log.keep_checkpoint();
  return log.envelope(record);
}

Result<int64_t> clear_alarm(Log& log, int64_t alarm, const std::string& by, const std::string& why) {
  // By the record, so that one which was only taken out of the table can be cleared too.
  if (log.envelope(alarm).value_or(Json())["kind"] != Json("alarm"))
    return invalid("record {} is no alarm; `interlock audit witnesses` shows the open ones", alarm);
  TRY(log.database().run("DELETE FROM alarms WHERE record = ?", {alarm}));
  return log.append("alarm_cleared", Json::object({{"alarm", alarm}, {"by", by}}), kSystemKey,
                    Json::object({{"why", why}}));
}

Result<Json::Array> open_alarms(Database& log) {
  Json::Array alarms;
  // CROSS fixes the order of the loops. Left to choose, SQLite goes through every record and looks each up here.
  TRY_SET(const std::vector<Row> rows,
          log.all("SELECT body FROM alarms CROSS JOIN records ON idx = record ORDER BY record"));
  for (const Row& row : rows) alarms.push_back(Json::parse(row.bytes(0)).value_or(Json()));
  return alarms;
}

std::string describe_alarm(const Json& alarm) {
  const std::string_view name = split(alarm["witness"].string(), '+').front();
  const int64_t its_size = alarm["witness_size"].integer();
  const std::string what =
      alarm["problem"] == Json("rollback")
          ? fmt::format("was rolled back: {} has seen {} records, and it had {}", name, its_size,
                        alarm["size"].integer())
          : fmt::format("has forked: its first {} records are not those that {} has seen", its_size, name);
  return fmt::format("record {} is an alarm that the log {}", alarm["index"].integer(), what);
}

Result<Json> witness_view(Database& log, const std::vector<Witnessed>& witnesses) {
  Json::Array listed;
  int64_t covered = 0;
  for (const Witnessed& one : witnesses) {
    listed.push_back(Json::object({{"name", one.key.name}, {"key", one.key.text()}, {"size", one.size}}));
    if (one.size > 0) listed.back().set("time", format_time(one.time));
    covered = std::max(covered, static_cast<int64_t>(one.size));
  }
  TRY_SET(const int64_t size, log.number("SELECT max(idx) + 1 FROM records"));
  Json view =
      Json::object({{"witnesses", listed}, {"records", size}, {"unwitnessed", std::max<int64_t>(size - covered, 0)}});
  if (covered >= size) return view;
  return view.set("unwitnessed_since", Json::parse(record_at(log, covered).value_or("")).value_or(Json())["time"]);
}

Result<Json> witness_status(Database& log, const std::vector<WitnessKey>& expected) {
  std::vector<Witnessed> witnesses;
  TRY_SET(const std::vector<Cosigned> latest, latest_cosigned(log));
  for (const Cosigned& one : latest) {
    if (const Result<WitnessKey> key = WitnessKey::parse(one.witness)) witnesses.push_back({*key, one.size, one.time});
  }
  for (const WitnessKey& key : expected) {
    if (std::ranges::count(witnesses, key, &Witnessed::key) == 0) witnesses.push_back({key});
  }
  TRY_SET(Json view, witness_view(log, witnesses));
  TRY_SET(Json::Array alarms, open_alarms(log));
  return view.set("alarms", std::move(alarms));
}

}  // namespace interlock::audit
