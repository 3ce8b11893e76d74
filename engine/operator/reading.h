// What an operator can read. docs/socket.md describes each. Reading a payload is itself recorded, except that approvers
// see the masked calls in their queue freely. For the journal's thread alone.
#pragma once

#include "engine/call/folders.h"

namespace interlock::engine {

Result<Json> list_requests(Store& store, const Approver& by, int64_t after, int64_t limit);
Result<Json> show_request(Store& store, const Approver& by, const Context& host, const std::string& id, bool reveal);

Result<Json> list_sessions(Store& store, const Approver& by, int64_t limit);
Result<Json> show_session(Store& store, const Approver& by, const SessionName& name);
Result<Json> show_timeline(Store& store, const Approver& by, const SessionName& name, int64_t before, int64_t limit);
// Judges a call as it would be judged in that session now. Nothing changes.
Result<Json> try_call(Store& store, const Approver& by, const Context& host, const SessionName& name, Call call,
                      const std::shared_ptr<StorageAccess>& access);

Result<Json> list_stores(Store& store, const Approver& by);
Result<Json> list_files(Store& store, const Approver& by, const std::string& path);

Result<Json> explain(Store& store, const Approver& by, const Context& host, int64_t index, bool reveal);
// A page of records with their payloads, unmasked, for judging again.
Result<Json> read_records(Store& store, const Approver& by, int64_t from);

}  // namespace interlock::engine
