#include "engine/handoffs/handoffs.h"

#include "audit/pins/pins.h"
#include "base/crypto/sealed_box.h"
#include "engine/handoffs/statement.h"
#include "engine/sessions/stores.h"

namespace interlock::engine {
namespace {

constexpr int kWorstLevel = 100;
constexpr size_t kStatementIdLength = 20;
constexpr size_t kMaxCarriedRotations = 8;
// With the rest, and in base64 twice, this still fits a statement.
constexpr size_t kMaxSealedBytes = 96 << 10;

struct Arrival {
  record::Receive fields;
  rules::Labels labels;
  std::string problem;
};

Result<audit::Pin> pinned_host(const Store& store, const std::string& name) {
  TRY_SET(std::vector<audit::Pin> pins, audit::Pins::read({store.home}));
  std::erase_if(pins, [&](const audit::Pin& pin) { return pin.retired || (pin.key.name != name && pin.name != name); });
  if (pins.size() == 1) return pins.front();
  if (!pins.empty()) return invalid("several pinned hosts are named \"{}\"; give the origin of one", printable(name));
  return invalid(
      "the host \"{}\" is not pinned here, or is retired; give its `interlock audit key` to `interlock fleet pin`",
      printable(shorten(name, 256)));
}

Result<Json> latest_rotations(Store& store) {
  TRY_SET(const std::vector<audit::Rotation> all, store.log.rotations().all());
  Json latest;
  for (size_t at = all.size() - std::min(all.size(), kMaxCarriedRotations); at < all.size(); ++at)
    latest.push(all[at].json());
  return latest;
}

// `sources` are the labels in full, or null if they are not to be had.
Arrival arrival_of(const Statement& statement, const Json& sources, const std::string& cause,
                   std::string_view why_not) {
  Arrival arrival{{.hand_off = statement.record}, codec::read<rules::Labels>(sources).relayed(cause)};
  const bool is_whole = !sources.is_null() && arrival.labels.data.level == statement.data &&
                        arrival.labels.untrusted.level == statement.untrusted;
  if (is_whole) return arrival;
  arrival.labels = labels_from_levels(statement.data, statement.untrusted, cause);
  if (statement.data > 0 || statement.untrusted > 0)
    arrival.problem = fmt::format("{}, so its data counts as nobody's to read", why_not);
  return arrival;
}

// Its record must be here too, or a key that has been replaced would still be enough to forge one.
Result<Arrival> from_this_host(Store& store, const ClaimedStatement& claimed) {
  const Statement& statement = claimed.claims();
  TRY_SET(const audit::KeyHistory keys, store.log.rotations().key_history(store.log.verifier()));
  if (std::ranges::none_of(keys.terms(), [&](const auto& term) { return claimed.is_signed_by(term.key); }))
    return invalid("the statement's signature is wrong; pass it on just as `hand_off` gave it");
  const Entry entry = store.read(statement.record).value_or(Entry());
  const auto* made = entry.record.as<record::HandOff>();
  if (made == nullptr || made->statement != statement.id || made->data != statement.data ||
      made->untrusted != statement.untrusted) {
    return invalid("this log has no record of the statement, as after a restore; ask its sender for a new one");
  }
  return arrival_of(statement, entry.payload["labels"], "a hand-off from the agent " + made->subject.agent,
                    "the sender's session has been erased");
}

Result<Arrival> from_another_host(Store& store, const ClaimedStatement& claimed) {
  const Statement& statement = claimed.claims();
  TRY_SET(const audit::Pin pin, pinned_host(store, statement.origin));
  const Result<audit::VerifierKey> key = claimed.key_after(pin.newest);
  if (pin.key.name != statement.origin || !key || !claimed.is_signed_by(*key))
    return invalid("the statement is not signed by the key that is pinned for {}, or by a later one", pin.key.name);
  if (std::min(statement.data, statement.untrusted) < 0 || std::max(statement.data, statement.untrusted) > kWorstLevel)
    return invalid("the statement's levels are not from 0 to {}", kWorstLevel);
  const Json sources =
      Json::parse(unseal_as(store.log.signer().seed(), statement.sealed).value_or("")).value_or(Json());
  Arrival arrival =
      arrival_of(statement, sources, "a hand-off from the host " + (pin.name.empty() ? pin.key.name : pin.name),
                 "the statement's `to` was not this host's present key");
  arrival.fields.origin = statement.origin;
  return arrival;
}

Result<Arrival> verify_statement(Store& store, std::string_view text, const std::optional<std::string>& message) {
  TRY_SET(const ClaimedStatement claimed, ClaimedStatement::parse(text));
  const Statement& statement = claimed.claims();
  if (message && statement.message != statement.digest_of(*message))
    return invalid("the statement was not made for this message; give `hand_off` and `receive` the same text");
  return statement.origin == store.log.verifier().name ? from_this_host(store, claimed)
                                                       : from_another_host(store, claimed);
}

}  // namespace

Result<Json> hand_off(Store& store, const Session& session, const std::optional<std::string>& message,
                      const std::string& to) {
  const rules::Labels labels = labels_to_pass(session, "a hand-off");
  Statement statement{.origin = store.log.verifier().name,
                      .id = random_id(kStatementIdLength),
                      .data = labels.data.level,
                      .untrusted = labels.untrusted.level};
  record::HandOff fields{{}, statement.id, statement.data, statement.untrusted};
  if (message) statement.message = statement.digest_of(*message);
  if (!to.empty() && to != statement.origin) {
    TRY_SET(const audit::Pin reader, pinned_host(store, to));
    const std::string sources = codec::write(labels).dump();
    if (sources.size() <= kMaxSealedBytes) statement.sealed = seal_to(reader.newest.key, sources).value_or("");
    fields.to = reader.key.name;
  }
  TRY_SET(statement.rotations, latest_rotations(store));
  TRY_SET(statement.record, store.append(session, std::move(fields), Json().set("labels", codec::write(labels))));
  return Json::object({{"statement", statement.signed_by(store.log.signer())},
                       {"data", statement.data},
                       {"untrusted", statement.untrusted},
                       {"record", statement.record}});
}

Result<Json> receive_statement(Store& store, Session& session, std::string_view text,
                               const std::optional<std::string>& message) {
  Result<Arrival> arrival = verify_statement(store, text, message);
  if (!arrival) {
    arrival = Arrival{{.unverified = true},
                      labels_from_levels(kWorstLevel, kWorstLevel, "a hand-off that could not be verified"),
                      arrival.error().message};
  }
  const int64_t record = store.log.size();
  TRY(take_labels(store, session, arrival->fields, arrival->labels, arrival->problem));
  Json answer = session.labels_json().set("verified", !arrival->fields.unverified).set("record", record);
  codec::put_if_set(answer, "problem", arrival->problem);
  return answer;
}

}  // namespace interlock::engine
