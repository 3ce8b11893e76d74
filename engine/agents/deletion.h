// Deleting an agent, in steps that can each be done again after a crash:
//
//   the `begun` record -> end its sandboxes -> void its requests and grants -> its sessions -> its secrets, storage and
//   keys -> the `done` record
//
// From the first on, its token is refused. Every step that destroys anything looks for a legal hold first. For the
// journal's thread alone; deleter.h takes a deletion through them.
#pragma once

#include "engine/state/store.h"

namespace interlock::engine {

// Records that it has begun, unless it had; or that a hold forbids it, which is then named. With `erase`,
// the payloads of its records go too.
Result<record::Deletion> begin_deletion(Store& store, const Approver& by, const std::string& name, bool erase,
                                        const std::string& why);
Failure deletion_held(const std::string& agent, const std::string& hold);

// The rest are for an agent whose first record is durable.
Result<void> void_consent_for(Store& store, const Agent& agent);
// Does a bounded part of the work. Returns whether more remains.
Result<bool> clear_sessions(Store& store, const Agent& agent);
// Of its storage, this only records the destruction: StorageManager::destroy carries that out.
Result<void> destroy_belongings(Store& store, const Agent& agent);
// Who asked for it.
Result<std::string> deleted_by(Store& store, const Agent& agent);
// Returns the fields of the record of what was destroyed, with its index as `record`.
Result<Json> finish_deletion(Store& store, const Agent& agent);

}  // namespace interlock::engine
