#include "engine/retention/erasure.h"

#include "audit/index/index.h"
#include "audit/read/erasures.h"
#include "engine/consent/voiding.h"
#include "engine/retention/legal_holds.h"
#include "engine/sessions/payload_keys.h"

namespace interlock::engine {
namespace {

using audit::Log;
using Span = PayloadKeys::Span;

// So that calls wait a few milliseconds at most.
constexpr int64_t kErasuresAtOnce = 64;
constexpr int64_t kSweptAtOnce = 4000;

Result<void> record_erasure(Log& log, const Session& session, const Span& span, Json fields, const Json& payload) {
  fields.set("agent", session.caller.agent).set("user", session.caller.user);
  if (!session.caller.session.empty()) fields.set("session", session.caller.session);
  fields.set("erased_key", span.key).set("first", span.first).set("last", span.last);
  TRY_SET(const int64_t record, log.append("erase", fields, audit::kSystemKey, payload));
  TRY(log.database().run("INSERT INTO erasures VALUES(?, ?, ?, 0, 0)", {span.key, record, span.first}));
  return PayloadKeys(log).remove(span.key);
}

Result<void> erase_spans(Log& log, Session session, std::vector<Span> spans, Json fields, const Json& payload) {
  TRY(void_after_erasure(log, session, spans.empty() ? 0 : spans.back().last));
  // The session's own key seals the causes of its labels and the fingerprints of its secrets. It goes with the last
  // span.
  TRY_SET(const std::vector<Span> all, PayloadKeys(log).of_session(session.id));
  const bool is_whole = all.size() == spans.size();
  if (spans.empty()) spans.push_back({session.key, session.id, 1, 0});
  for (const Span& span : spans) {
    if (is_whole && &span == &spans.back()) fields.set("session_key", session.key);
    TRY(record_erasure(log, session, span, fields, payload));
  }
  if (!is_whole && std::ranges::count(spans, session.key, &Span::key) == 0) return {};
  return Sessions(log).start_afresh(session, log.size() - 1);
}

// Returns how many records it went through.
Result<int64_t> sweep_one(Log& log, const Row& erasure, int64_t budget) {
  const audit::KeyId key = erasure.integer(0);
  TRY_SET(const Json record, log.envelope(erasure.integer(1)));
  const int64_t from = erasure.integer(2);
  const int64_t end = std::max(from, std::min(from + budget, record["last"].integer() + 1));
  // Records are canonical, and a string inside one cannot hold a bare quote.
  const std::string needle = fmt::format("\"payload_key\":{},", key);
  TRY_SET(
      const std::vector<Row> gone,
      log.database().all("DELETE FROM payloads WHERE idx IN (SELECT idx FROM records WHERE idx >= ? AND idx < ? AND "
                         "instr(body, ?)) RETURNING 1",
                         {from, end, Blob{needle}}));
  TRY(log.database().run("UPDATE erasures SET swept = ?, payloads = payloads + ?, stage = ? WHERE key = ?",
                         {end, gone.size(), end > record["last"].integer(), key}));
  return end - from;
}

Result<std::vector<Row>> swept_erasures(Log& log, int64_t durable) {
  return log.database().all("SELECT key, record, payloads FROM erasures WHERE stage < 2 AND stage = 1 AND record < ?",
                            {durable});
}

}  // namespace

Result<Json> begin_erasure(Log& log, int64_t id, const std::string& by, const std::string& why) {
  TRY_SET(const Session session, Sessions(log).get(id));
  TRY_SET(const std::string hold, hold_on(log, session.caller));
  Json answer = session.caller.fields().set("by", by);
  const Json payload = Json::object({{"why", why}});
  if (!hold.empty()) {
    TRY(log.append("erase_refused", answer.set("hold", hold), audit::kSystemKey, payload));
  } else {
    TRY_SET(const std::vector<Span> spans, PayloadKeys(log).of_session(id));
    TRY(erase_spans(log, session, spans, Json::object({{"by", by}, {"cause", "request"}}), payload));
  }
  return answer.set("record", log.size() - 1);
}

Result<void> erase_agent_records(Log& log, const Agent& agent, const std::string& by) {
  TRY_SET(const bool is_erased, audit::is_key_erased(log.database(), agent.key));
  if (is_erased) return {};
  return record_erasure(log, {.caller = agent.caller()}, {agent.key, 0, agent.created, agent.record},
                        Json::object({{"by", by}, {"cause", "request"}}), {});
}

Failure refused_by_hold(const Json& answer) {
  return invalid("the legal hold {} keeps this session, so nothing was erased; `interlock audit holds` shows it",
                 answer["hold"].string());
}

Json with_progress(Json answer, const Result<void>& finished) {
  if (!finished) answer.set("problem", finished.error().message);
  return answer.set("finished", finished.has_value());
}

Result<Expiry> begin_expiry(Log& log, Millis cutoff, audit::KeyId after) {
  TRY_SET(const std::vector<Span> spans, PayloadKeys(log).unused_since(cutoff, after, kErasuresAtOnce));
  Expiry expiry{.next = std::ssize(spans) < kErasuresAtOnce ? 0 : spans.back().key};
  for (const Span& span : spans) {
    TRY_SET(const Session session, Sessions(log).get(span.session));
    TRY_SET(const std::string hold, hold_on(log, session.caller));
    ++(hold.empty() ? expiry.erased : expiry.held);
    if (hold.empty()) TRY(erase_spans(log, session, {span}, Json::object({{"cause", "retention"}}), {}));
  }
  return expiry;
}

Result<bool> sweep_erased(Log& log, int64_t durable) {
  TRY_SET(const std::vector<Row> erasures, log.database().all("SELECT key, record, swept FROM erasures WHERE stage < 2 "
                                                              "AND stage = 0 AND record < ? ORDER BY record LIMIT ?",
                                                              {durable, kErasuresAtOnce}));
  if (erasures.empty()) return false;
  std::vector<audit::KeyId> keys;
  for (const Row& erasure : erasures) {
    TRY_SET(const Json record, log.envelope(erasure.integer(1)));
    // An edited table must not get a key destroyed that no record names.
    if (record["erased_key"] != Json(erasure.integer(0)))
      return unavailable("the table of erasures was altered; run `interlock audit verify`");
    for (const std::string_view field : {"erased_key", "session_key"}) {
      if (const Json* key = record.find(field)) keys.push_back(key->integer());
    }
  }
  TRY(log.destroy_keys(keys));
  int64_t budget = kSweptAtOnce;
  for (auto erasure = erasures.begin(); erasure != erasures.end() && budget > 0; ++erasure) {
    TRY_SET(const int64_t swept, sweep_one(log, *erasure, budget));
    budget -= swept;
  }
  return true;
}

Result<void> scrub_files(Log& log, const std::string& home, int64_t durable, int64_t& unindexed) {
  TRY_SET(const std::vector<Row> erasures, swept_erasures(log, durable));
  if (erasures.empty()) return {};
  Span all{.first = INT64_MAX};
  for (const Row& erasure : erasures) {
    if (erasure.integer(1) < unindexed) continue;
    TRY_SET(const Json record, log.envelope(erasure.integer(1)));
    if (record["first"].integer() > record["last"].integer()) continue;  // a key without payloads
    all.first = std::min(all.first, record["first"].integer());
    all.last = std::max(all.last, record["last"].integer());
  }
  if (all.first <= all.last) TRY(audit::forget_in_index(home, all.first, all.last));
  unindexed = durable;
  return log.database().empty_wal();
}

Result<void> finish_erasures(Log& log, int64_t durable) {
  TRY_SET(const std::vector<Row> erasures, swept_erasures(log, durable));
  for (const Row& erasure : erasures) {
    TRY(log.append("erased", Json::object({{"erase", erasure.integer(1)}, {"payloads", erasure.integer(2)}})));
    TRY(log.database().run("UPDATE erasures SET stage = 2 WHERE key = ?", {erasure.integer(0)}));
  }
  // Or an older copy of the log could be put back, and the erasure forgotten.
  if (!erasures.empty()) log.keep_checkpoint();
  return {};
}

Result<int64_t> count_unfinished_erasures(Log& log) {
  return log.database().number("SELECT count(*) FROM erasures WHERE stage < 2");
}

}  // namespace interlock::engine
