#include "engine/tables.h"

#include "approvals/approvers.h"
#include "approvals/grants.h"
#include "approvals/requests.h"
#include "audit/retired_keys.h"
#include "engine/agents.h"
#include "engine/calls.h"
#include "engine/definitions.h"
#include "engine/eraser.h"
#include "engine/halts.h"
#include "engine/legal_holds.h"
#include "engine/payload_keys.h"
#include "engine/policy_in_force.h"
#include "engine/recovery.h"
#include "engine/secret_store.h"
#include "engine/stains.h"
#include "engine/storage_table.h"

namespace interlock::engine {

Result<void> migrate_tables(Database& database) {
  // Some of these read the table of sessions.
  for (const auto step :
       {Sessions::migrate, PayloadKeys::migrate, Calls::migrate, StainStore::migrate, approvals::Requests::migrate,
        approvals::Approvers::migrate, approvals::Grants::migrate, Halts::migrate, Definitions::migrate, migrate_holds,
        Eraser::migrate, Agents::migrate, StorageTable::migrate, SecretStore::migrate, audit::migrate_retired_keys,
        migrate_recovery, PolicyInForce::migrate}) {
    TRY(step(database));
  }
  return {};
}

}  // namespace interlock::engine
