#include "engine/tables.h"

#include "approvals/grants/grants.h"
#include "approvals/people/approvers.h"
#include "approvals/requests/requests.h"
#include "audit/write/retired_keys.h"
#include "engine/agents/agents.h"
#include "engine/agents/secret_store.h"
#include "engine/agents/storage_table.h"
#include "engine/call/calls.h"
#include "engine/call/definitions.h"
#include "engine/call/policy_in_force.h"
#include "engine/consent/halts.h"
#include "engine/recovery.h"
#include "engine/retention/eraser.h"
#include "engine/retention/legal_holds.h"
#include "engine/sessions/file_labels.h"
#include "engine/sessions/payload_keys.h"

namespace interlock::engine {

Result<void> migrate_tables(Database& database) {
  // Some of these read the table of sessions.
  for (const auto step :
       {Sessions::migrate, PayloadKeys::migrate, Calls::migrate, FileLabelStore::migrate, approvals::Requests::migrate,
        approvals::Approvers::migrate, approvals::Grants::migrate, Halts::migrate, Definitions::migrate, migrate_holds,
        Eraser::migrate, Agents::migrate, StorageTable::migrate, SecretStore::migrate, audit::migrate_retired_keys,
        migrate_recovery, PolicyInForce::migrate}) {
    TRY(step(database));
  }
  return {};
}

}  // namespace interlock::engine
