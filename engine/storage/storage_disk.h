// An agent's storage on disk. Each step can be done again after a crash. All of it blocks, so it is for a worker.
#pragma once

#include <atomic>

#include "engine/state/storages.h"
#include "sandbox/interface/runner.h"
#include "sandbox/storage/volume.h"

namespace interlock::engine {

struct OpenStorage {
  std::unique_ptr<sandbox::Volume> volume;  // none for a plain folder
  sandbox::Storage storage;

  void lock();
  // Needs root.
  Result<Fd> mount() const;
  Result<sandbox::Usage> usage() const;
};

// Makes it first if need be, and moves a plain folder into it unless `give_up` is set meanwhile.
Result<std::shared_ptr<OpenStorage>> open_storage(const std::string& home, const StoragePlan& plan,
                                                  const std::atomic<bool>& give_up);
Result<void> remove_storage(const std::string& home, const StorageRow& row);
// Of one that is locked. A plain folder has no `size`.
Result<sandbox::Usage> storage_usage(const std::string& home, const StorageRow& row);

}  // namespace interlock::engine
