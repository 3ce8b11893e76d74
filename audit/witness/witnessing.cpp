#include "audit/witness/witnessing.h"

#include "audit/witness/alarms.h"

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

Result<std::optional<Offer>> make_offer(const Tables& log, const WitnessKey& witness,
                                        std::optional<uint64_t> its_size) {
  TRY_SET(const std::string note, log.checkpoints().latest());
  TRY_SET(const Checkpoint latest, Checkpoint::parse_unverified(note));
  TRY_SET(const uint64_t cosigned, log.table<Cosignatures>().size_of(witness, latest.size));
  if (!its_size && cosigned == latest.size) return std::optional<Offer>();
  const uint64_t old_size = std::min(its_size.value_or(cosigned), latest.size);
  TRY_SET(const Proof proof, old_size > 0 ? prove_consistency(old_size, latest.size, log.tree().nodes()) : Proof());
  return std::optional(
      Offer{old_size, latest.size, note, fmt::format("old {}\n{}\n{}", old_size, proof_lines(proof), note)});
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

Result<Json> witness_view(const Tables& log, const std::vector<Witnessed>& witnesses) {
  Json::Array listed;
  int64_t covered = 0;
  for (const Witnessed& one : witnesses) {
    listed.push_back(Json::object({{"name", one.key.name}, {"key", one.key.text()}, {"size", one.size}}));
    if (one.size > 0) listed.back().set("time", format_time(one.time));
    covered = std::max(covered, static_cast<int64_t>(one.size));
  }
  TRY_SET(const int64_t size, log.records().size());
  Json view =
      Json::object({{"witnesses", listed}, {"records", size}, {"unwitnessed", std::max<int64_t>(size - covered, 0)}});
  if (covered >= size) return view;
  return view.set("unwitnessed_since", log.records().at(covered).value_or(StoredRecord()).json["time"]);
}

Result<Json> witness_status(const Tables& log, const std::vector<WitnessKey>& expected) {
  std::vector<Witnessed> witnesses;
  TRY_SET(const std::vector<Cosigned> latest, log.table<Cosignatures>().latest());
  for (const Cosigned& one : latest) {
    if (const Result<WitnessKey> key = WitnessKey::parse(one.witness)) witnesses.push_back({*key, one.size, one.time});
  }
  for (const WitnessKey& key : expected) {
    if (std::ranges::count(witnesses, key, &Witnessed::key) == 0) witnesses.push_back({key});
  }
  TRY_SET(Json view, witness_view(log, witnesses));
  TRY_SET(const std::vector<StoredRecord> alarms, log.table<Alarms>().open());
  return view.set("alarms", json_array(alarms, [](const StoredRecord& alarm) { return alarm.json; }));
}

}  // namespace interlock::audit
