// The shadow store on disk: `undo/SESSION/RECORD` in the home, with one pack for each sandbox and each undo. All of it
// blocks, and may be used from any thread.
#pragma once

#include <set>

#include "base/time/time.h"
#include "sandbox/interface/shadow_store.h"

namespace interlock::engine {

namespace shadow = sandbox::shadow;

Result<sandbox::OpenPack> create_pack(const std::string& home, int64_t session, int64_t record,
                                      const shadow::PackKeys& keys, const shadow::PackHeader& header);
// Its name, that is. Its writer syncs what is in it.
Result<void> make_durable(const sandbox::OpenPack& pack);
shadow::History load_history(const std::string& home, int64_t session, const shadow::PackKeys& keys);
// The one whose pack was written last comes first.
std::vector<int64_t> sessions_with_packs(const std::string& home);

void discard_unused_pack(const sandbox::OpenPack& pack);
// Those that were begun no later than `last_record`. Without one, nothing is left to say that there were any.
Result<void> discard_packs(const std::string& home, int64_t session, int64_t last_record = INT64_MAX);
// Discards the packs that were last written `before` then, and the oldest of the rest until all fit in `bytes`. It
// spares those `in_use`, by path, and returns how many bytes are left.
int64_t trim_packs(const std::string& home, Millis before, int64_t bytes, const std::set<std::string>& in_use);

}  // namespace interlock::engine
