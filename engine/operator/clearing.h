// An administrator's taking labels away. For the journal's thread alone.
#pragma once

#include "engine/context/context.h"

namespace interlock::engine {

// Its sandbox must have ended, since its processes and scratch files may still hold what the labels stood for.
Result<Json> clear_session(Store& store, const Approver& by, int64_t id, const Context& host, const std::string& why);

struct ClearedFiles {
  Json answer;
  sandbox::FileLabels changes;  // for the sandboxes
};
Result<ClearedFiles> clear_files(Store& store, const Approver& by, const std::string& path, const std::string& why);

Result<Json> clear_store(Store& store, const Approver& by, const std::string& name, const std::string& why);

}  // namespace interlock::engine
