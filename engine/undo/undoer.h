// What operators ask about a session's changes. For the loop's thread.
#pragma once

#include "engine/commands/running.h"
#include "engine/storage/storage_manager.h"
#include "engine/undo/listing.h"

namespace interlock::engine {

struct UndoServices {
  LoopState& state;
  Journal& journal;
  OperatorApi& api;
  Shadows& shadows;
  sandbox::Pool& pool;
  StorageManager& storages;
  RunningCommands& running;
};

struct UndoOrder {
  ChangeQuery query;
  int64_t to = 0;  // only the changes from this record on
  bool is_dry_run = false;
  std::string plan;  // as a dry run named it. If the plan is another by now, nothing is done
};

class Undoer {
 public:
  explicit Undoer(const UndoServices& services) : services_(services) {}

  void list(const Listing& listing, const Reply<Json>& reply);
  void undo(const UndoOrder& order, const Reply<Json>& reply);
  // `done` runs once neither is under way.
  void when_idle(net::Task done);

 private:
  Reply<Json> counted(const Reply<Json>& reply);

  UndoServices services_;
  int under_way_ = 0;
  net::Task idle_;
};

}  // namespace interlock::engine
