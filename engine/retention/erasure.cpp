#include "engine/retention/erasure.h"

#include "audit/index/index.h"
#include "audit/layout.h"
#include "engine/consent/voiding.h"
#include "engine/retention/legal_holds.h"
#include "engine/shadow/packs.h"
#include "engine/tools/lasting_homes.h"

namespace interlock::engine {
namespace {

using audit::Erasure;
using Span = PayloadKeys::Span;

// So that calls wait a few milliseconds at most.
constexpr int64_t kErasuresAtOnce = 64;
constexpr int64_t kSweptAtOnce = 4000;

record::Erase asked_for_by(const std::string& by) { return {.cause = record::Erase::Cause::request, .by = by}; }

Result<void> record_erasure(Store& store, const Caller& whose, const Span& span, record::Erase erase,
                            const Json& payload) {
  erase.subject = whose.subject();
  erase.erased_key = span.key;
  erase.first = span.first;
  erase.last = span.last;
  TRY_SET(const int64_t index, store.log.append(std::move(erase), audit::kSystemKey, payload));
  TRY(store.log.erasures().add({span.key, index, span.first}));
  return store.payload_keys.remove(span.key);
}

Result<void> erase_spans(Store& store, Session session, std::vector<Span> spans, record::Erase erase,
                         const Json& payload) {
  TRY(void_after_erasure(store, session, spans.empty() ? 0 : spans.back().last));
  // The session's own key seals the causes of its labels and the fingerprints of its secrets. It goes with the last
  // span.
  TRY_SET(const std::vector<Span> all, store.payload_keys.of_session(session.id));
  const bool is_whole = all.size() == spans.size();
  if (spans.empty()) spans.push_back({session.key, session.id, 1, 0});
  for (const Span& span : spans) {
    if (is_whole && &span == &spans.back()) erase.session_key = session.key;
    TRY(record_erasure(store, session.caller, span, erase, payload));
  }
  const bool keeps_key = !is_whole && std::ranges::count(spans, session.key, &Span::key) == 0;
  TRY(discard_packs(store.home, session.id, keeps_key ? spans.back().last : INT64_MAX));
  if (keeps_key) return {};
  TRY(store.fingerprints.remove_all(session.id));
  TRY(store.totals.forget_keys(std::to_string(session.id)));
  return store.sessions.start_afresh(session, store.log.size() - 1);
}

// An edited table must not get a key destroyed that no record names.
Result<record::Erase> record_of(Store& store, const Erasure& erasure) {
  TRY_SET(const record::Record named, store.log.read(erasure.record));
  const auto* erase = named.as<record::Erase>();
  if (erase != nullptr && erase->erased_key == erasure.key) return *erase;
  return unavailable("the table of erasures was altered; run `interlock audit verify`");
}

// Returns how many records it went through.
Result<int64_t> sweep_one(Store& store, Erasure erasure, int64_t budget) {
  TRY_SET(const record::Erase erase, record_of(store, erasure));
  const int64_t from = erasure.swept;
  erasure.swept = std::max(from, std::min(from + budget, erase.last + 1));
  TRY_SET(const int64_t gone, store.log.payloads().remove(erasure.key, from, erasure.swept));
  erasure.payloads += gone;
  if (erasure.swept > erase.last) erasure.stage = Erasure::Stage::swept;
  TRY(store.log.erasures().update(erasure));
  return erasure.swept - from;
}

template <typename Work>
auto in_transaction(audit::Log& log, Work work) -> decltype(work()) {
  TRY(log.begin());
  auto result = work();
  if (result) TRY(log.commit());
  return result;
}

}  // namespace

Result<Json> begin_erasure(Store& store, int64_t id, const std::string& by, const std::string& why) {
  TRY_SET(const Session session, store.sessions.get(id));
  TRY_SET(const std::string hold, hold_on(store, session.caller));
  const Json payload = Json().set("why", why);
  if (!hold.empty()) {
    const record::EraseRefused refused{session.caller.subject(), by, hold};
    TRY_SET(const int64_t index, store.log.append(refused, audit::kSystemKey, payload));
    return record::receipt(refused, index);
  }
  TRY_SET(const std::vector<Span> spans, store.payload_keys.of_session(id));
  TRY(discard_home_of(store, session));
  TRY(erase_spans(store, session, spans, asked_for_by(by), payload));
  return codec::write(session.caller.subject()).set("by", by).set("record", store.log.size() - 1);
}

Result<void> erase_agent_records(Store& store, const Agent& agent, const std::string& by) {
  TRY_SET(const std::optional<int64_t> erased, store.log.erasures().record_of(agent.key));
  if (erased) return {};
  return record_erasure(store, {agent.id()}, {agent.key, 0, agent.created, agent.record}, asked_for_by(by), {});
}

Failure refused_by_hold(const Json& answer) {
  return invalid("the legal hold {} keeps this session, so nothing was erased; `interlock audit holds` shows it",
                 answer["hold"].string());
}

Json with_progress(Json answer, const Result<void>& finished) {
  if (!finished) answer.set("problem", finished.error().message);
  return answer.set("finished", finished.has_value());
}

Result<Expiry> begin_expiry(Store& store, Millis cutoff, audit::KeyId after) {
  TRY_SET(const std::vector<Span> spans, store.payload_keys.unused_since(cutoff, after, kErasuresAtOnce));
  Expiry expiry{.next = std::ssize(spans) < kErasuresAtOnce ? 0 : spans.back().key};
  for (const Span& span : spans) {
    TRY_SET(const Session session, store.sessions.get(span.session));
    TRY_SET(const std::string hold, hold_on(store, session.caller));
    ++(hold.empty() ? expiry.erased : expiry.held);
    if (hold.empty()) TRY(erase_spans(store, session, {span}, {.cause = record::Erase::Cause::retention}, {}));
  }
  return expiry;
}

Result<bool> sweep_erased(Store& store, int64_t durable) {
  TRY_SET(const std::vector<Erasure> erasures,
          store.log.erasures().unfinished(Erasure::Stage::sweeping, durable, kErasuresAtOnce));
  if (erasures.empty()) return false;
  std::vector<audit::KeyId> keys;
  for (const Erasure& erasure : erasures) {
    TRY_SET(const record::Erase erase, record_of(store, erasure));
    keys.push_back(erase.erased_key);
    if (erase.session_key) keys.push_back(*erase.session_key);
  }
  store.cache.clear();
  TRY(store.log.destroy_keys(keys));
  int64_t budget = kSweptAtOnce;
  for (auto erasure = erasures.begin(); erasure != erasures.end() && budget > 0; ++erasure) {
    TRY_SET(const int64_t swept, sweep_one(store, *erasure, budget));
    budget -= swept;
  }
  return true;
}

Result<void> scrub_files(Store& store, int64_t durable, int64_t& unindexed) {
  TRY_SET(const std::vector<Erasure> erasures, store.log.erasures().unfinished(Erasure::Stage::swept, durable));
  if (erasures.empty()) return {};
  Span all{.first = INT64_MAX};
  for (const Erasure& erasure : erasures) {
    if (erasure.record < unindexed) continue;
    TRY_SET(const record::Erase erase, record_of(store, erasure));
    if (erase.first > erase.last) continue;  // a key without payloads
    all.first = std::min(all.first, erase.first);
    all.last = std::max(all.last, erase.last);
  }
  if (all.first <= all.last) TRY(audit::forget_in_index(store.home, all.first, all.last));
  unindexed = durable;
  return store.log.empty_wal();
}

Result<void> finish_erasures(Store& store, int64_t durable) {
  TRY_SET(std::vector<Erasure> erasures, store.log.erasures().unfinished(Erasure::Stage::swept, durable));
  for (Erasure& erasure : erasures) {
    TRY(store.log.append(record::Erased{erasure.record, erasure.payloads}));
    erasure.stage = Erasure::Stage::done;
    TRY(store.log.erasures().update(erasure));
  }
  // Or an older copy of the log could be put back, and the erasure forgotten.
  if (!erasures.empty()) store.log.keep_checkpoint();
  return {};
}

Result<Json> erase_without_daemon(const std::string& home, const SessionName& name, const std::string& why) {
  if (!exists(audit::database_path(home))) return unavailable("{} holds no log; name another folder with --home", home);
  TRY_SET(const std::unique_ptr<audit::Log> log, audit::Log::open(home));
  Store store(*log, home);
  const auto begin = [&]() -> Result<Json> {
    TRY(store.migrate());
    TRY_SET(const Roster roster, store.approvers.load());
    const Approver* by = roster.of(Principal::local_user(::geteuid()));
    if (by == nullptr || !by->may("administer"))
      return invalid("erasing needs the role administer, which this user does not have");
    TRY_SET(const Session session, store.sessions.find(name));
    return begin_erasure(store, session.id, by->name, why);
  };
  TRY_SET(const Json answer, in_transaction(*log, begin));
  if (answer.find("hold") != nullptr) return refused_by_hold(answer);
  const auto finish = [&, durable = log->size()]() -> Result<void> {
    for (bool more = true; more;) {
      TRY_SET(more, in_transaction(*log, [&] { return sweep_erased(store, durable); }));
    }
    int64_t unindexed = 0;
    TRY(scrub_files(store, durable, unindexed));
    return in_transaction(*log, [&] { return finish_erasures(store, durable); });
  };
  return with_progress(answer, finish());
}

}  // namespace interlock::engine
