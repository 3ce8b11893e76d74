#include "engine/operator/clearing.h"

#include "engine/call/own_remotes.h"
#include "engine/consent/voiding.h"

namespace interlock::engine {

Result<Json> clear_session(Store& store, const Approver& by, int64_t id, const Context& host, const std::string& why) {
  TRY_SET(Session session, store.sessions.get(id));
  const record::Clear clear{{}, by.name, session.labels.data.level, session.labels.untrusted.level};
  TRY_SET(const int64_t index, store.append(session, clear, Json().set("why", why)));
  session.labels = {};
  session.searches.clear();
  TRY(store.sessions.save(session));
  TRY_SET(const auto policy, policy_of(store, host.policy, session.caller));
  TRY(void_after_clearing(store, *policy, session));
  return record::receipt(clear, index);
}

Result<ClearedFiles> clear_files(Store& store, const Approver& by, const std::string& path, const std::string& why) {
  TRY_SET(sandbox::FileLabels files, store.file_labels.within(path));
  if (files.empty() && !exists(path)) return invalid("there is no file {}, and none of that name has labels", path);
  Json payload = Json::object({{"why", why}, {"cleared", to_json(files)}});
  TRY_SET(const Strings remotes, accept_remotes(store, path));
  codec::put_if_set(payload, "remotes", remotes);
  for (auto& file : files) file.second = {};
  TRY(store.file_labels.apply(files));
  TRY_SET(const sandbox::Labels left, store.file_labels.of(path));
  if (left.any())
    return invalid("{} has its labels from a folder above it; `interlock files list` shows which to clear", path);
  const record::FileLabels cleared{.files = std::ssize(files), .by = by.name};
  TRY_SET(const int64_t index, store.log.append(cleared, audit::kSystemKey, payload));
  return ClearedFiles{record::receipt(cleared, index).set("remotes", remotes), std::move(files)};
}

Result<Json> clear_store(Store& store, const Approver& by, const std::string& name, const std::string& why) {
  const record::Stored cleared{.store = lower(trim(name)), .by = by.name};
  TRY_SET(const bool had_any, store.stored_labels.clear(cleared.store));
  if (!had_any) return invalid("no store \"{}\" holds labels; `interlock stores list` shows those that do", name);
  TRY_SET(const int64_t index, store.log.append(cleared, audit::kSystemKey, Json().set("why", why)));
  return record::receipt(cleared, index);
}

}  // namespace interlock::engine
