#include "engine/sessions/stores.h"

#include "rules/policy/stores.h"

namespace interlock::engine {
namespace {

// Past this many entries in a slot, only their levels are kept. That bounds the payloads that a recall opens.
constexpr size_t kMaxEntriesInSlot = 16;

// One store, for one piece of work.
class OpenStore {
 public:
  using Entries = std::vector<StoredLabels::Entry>;

  OpenStore(Store& store, std::string name) : store_(store), name_(std::move(name)) {}

  Result<StoredLabels::Slot> slot(const std::string& owner, const std::string& name) const {
    if (name == rules::kSlotOfAll || name == rules::kSlotOfUnclear) return StoredLabels::Slot{name_, owner, name};
    TRY_SET(const SecretKey system, store_.log.key(audit::kSystemKey));
    const Digest hash = system.derive("stored labels").digest(Json(Strings{name_, owner, name}).dump());
    return StoredLabels::Slot{name_, owner, std::string(bytes_of(hash))};
  }

  Result<rules::Labels> labels_in(const Entries& entries) {
    rules::Labels all;
    for (const StoredLabels::Entry& entry : entries) {
      TRY_SET(const Json payload, payload_of(entry.record));
      all.add(payload.is_null() ? labels_from_levels(entry.data, entry.untrusted, rules::recall_cause(name_))
                                : codec::read<rules::Labels>(payload["labels"]));
    }
    return all;
  }

  // Those that are shared, and the agent's own.
  Result<rules::Labels> recall(const AgentId& agent, const Strings& keys) {
    rules::Labels all;
    for (const std::string& name : rules::slots_read(keys)) {
      for (const std::string& owner : {std::string(), agent.agent_key()}) {
        TRY_SET(const StoredLabels::Slot read, slot(owner, name));
        TRY_SET(const Entries entries, store_.stored_labels.of(read));
        TRY_SET(const rules::Labels labels, labels_in(entries));
        all.add(labels);
      }
    }
    return all;
  }

  // `entries` and `added`, less those that `labels` make needless.
  Result<Entries> joined(const Entries& entries, const StoredLabels::Entry& added, const rules::Labels& labels) {
    Entries kept = {added};
    StoredLabels::Entry highest{0, added.data, added.untrusted};
    for (const StoredLabels::Entry& entry : entries) {
      TRY_SET(const rules::Labels earlier, labels_in({entry}));
      if (!labels.covers(earlier)) kept.push_back(entry);
      highest.data = std::max(highest.data, entry.data);
      highest.untrusted = std::max(highest.untrusted, entry.untrusted);
    }
    return kept.size() > kMaxEntriesInSlot ? Entries{highest} : kept;
  }

 private:
  // Null if it is erased.
  Result<Json> payload_of(int64_t record) {
    if (record != 0 && !payloads_.contains(record)) {
      TRY_SET(Entry entry, store_.read(record));
      if (!entry.record.is<record::Stored>()) return unavailable("the table of stored labels was altered");
      payloads_[record] = std::move(entry.payload);
    }
    return payloads_[record];
  }

  Store& store_;
  std::string name_;
  std::map<int64_t, Json> payloads_;
};

}  // namespace

rules::Labels labels_to_pass(const Session& session, const std::string& cause) {
  rules::Labels labels = session.labels;
  labels.add(session.pending());
  return labels.relayed(cause);
}

rules::Labels labels_from_levels(int data, int untrusted, const std::string& cause) {
  rules::Labels labels = rules::Labels::of({.data = {data, cause}, .is_strangers = untrusted > 0});
  labels.untrusted.raise({untrusted, cause});
  return labels;
}

Result<bool> take_labels(Store& store, Session& session, record::Receive fields, const rules::Labels& labels,
                         const std::string& problem) {
  fields.data = labels.data.level;
  fields.untrusted = labels.untrusted.level;
  Json payload = Json().set("labels", codec::write(labels));
  codec::put_if_set(payload, "problem", problem);
  TRY_SET(const int64_t record, store.append(session, std::move(fields), payload));
  return store.sessions.raise(session, labels, record);
}

Result<void> leave_labels(Store& store, const Session& session, const rules::StoreUse& use, const Strings& keys,
                          int64_t decision) {
  const rules::Labels labels = labels_to_pass(session, rules::recall_cause(use.name));
  OpenStore open(store, use.name);
  StoredLabels::Entry added{0, labels.data.level, labels.untrusted.level};
  for (const std::string& name : rules::slots_written(keys)) {
    TRY_SET(const StoredLabels::Slot slot, open.slot(use.is_own ? session.caller.agent_key() : "", name));
    TRY_SET(const OpenStore::Entries entries, store.stored_labels.of(slot));
    TRY_SET(const rules::Labels held, open.labels_in(entries));
    if (held.covers(labels)) continue;
    if (added.record == 0) {
      TRY_SET(added.record, store.append(session, record::Stored{{}, use.name, added.data, added.untrusted, decision},
                                         Json::object({{"labels", codec::write(labels)}, {"keys", keys}})));
    }
    TRY_SET(const OpenStore::Entries joined, open.joined(entries, added, labels));
    TRY(store.stored_labels.replace(slot, joined));
  }
  return {};
}

Result<bool> take_stored_labels(Store& store, Session& session, const std::string& name, const Strings& keys) {
  TRY_SET(const rules::Labels labels, OpenStore(store, name).recall(session.caller, keys));
  if (session.labels.covers(labels)) return false;
  return take_labels(store, session, {.store = name}, labels);
}

Result<void> recall_stored(Store& store, const Session& session, const std::vector<const rules::Rule*>& rules,
                           const Json& args, rules::SessionState& state) {
  for (const rules::Rule* rule : rules) {
    if (!rule->recalls) continue;
    TRY_SET(rules::Labels labels,
            OpenStore(store, rule->recalls->name).recall(session.caller, rules::keys_in(*rule->recalls, args)));
    if (labels != rules::Labels()) state.recalled[rule->id] = std::move(labels);
  }
  return {};
}

Result<void> store_by_rules(Store& store, const Session& session, const rules::Policy& policy, const Strings& counted,
                            const Json& args, int64_t decision) {
  if (counted.empty()) return {};
  for (const rules::Rule& rule : policy.rules) {
    if (rule.stores && includes(counted, rule.id))
      TRY(leave_labels(store, session, *rule.stores, rules::keys_in(*rule.stores, args), decision));
  }
  return {};
}

Result<bool> recall_by_rules(Store& store, Session& session, const rules::Policy& policy, const Strings& counted,
                             const Json& args) {
  if (counted.empty()) return false;
  bool any_rose = false;
  for (const rules::Rule& rule : policy.rules) {
    if (!rule.recalls || !includes(counted, rule.id)) continue;
    TRY_SET(const bool rose,
            take_stored_labels(store, session, rule.recalls->name, rules::keys_in(*rule.recalls, args)));
    any_rose = any_rose || rose;
  }
  return any_rose;
}

}  // namespace interlock::engine
