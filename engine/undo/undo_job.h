#pragma once

#include "engine/call/folders.h"
#include "engine/undo/undoer.h"
#include "sandbox/undo/plan.h"

namespace interlock::engine {

// One undo, from its plan to its last record. It takes one step at a time, each on whichever thread that needs.
class UndoJob final : public std::enable_shared_from_this<UndoJob> {
 public:
  UndoJob(const UndoServices& services, UndoOrder order, std::shared_ptr<ChangedSession> changed)
      : services_(services),
        order_(std::move(order)),
        changed_(std::move(changed)),
        home_(services.state.context.home) {}

  void run(const Reply<Json>& reply);

 private:
  Step on_loop(void (UndoJob::*step)(const Reply<void>&));
  Step on_worker(Result<void> (UndoJob::*step)());
  Step on_journal(Result<void> (UndoJob::*step)(Store&));
  void act(const Reply<Json>& reply);

  Result<void> admit();
  Result<void> check_record(Store& store);
  Result<void> find_user();
  void find_folders(const Reply<void>& done);
  Result<void> make_plan();
  void end_sandbox(const Reply<void>& done);
  Result<void> plan_again();
  Result<void> record_undo(Store& store);
  void open_pack(const Reply<void>& done);
  Result<void> carry_out();
  Result<void> record_undone(Store& store);

  sandbox::shadow::Summary summary() const;
  std::string digest() const;
  Json conflicts_view() const;
  Json view() const;

  UndoServices services_;
  UndoOrder order_;
  std::shared_ptr<ChangedSession> changed_;
  std::string home_;
  std::shared_ptr<void> lock_;
  bool ends_jobs_ = false;

  User user_;
  Folders folders_;
  sandbox::shadow::Roots roots_;
  sandbox::undo::Wanted wanted_;
  sandbox::undo::Plan plan_;

  int64_t record_ = 0;
  sandbox::FileLabels labels_;  // that the files get back
  std::shared_ptr<sandbox::OpenPack> pack_;
  int64_t room_ = 0;
  Result<void> carried_out_;
};

}  // namespace interlock::engine
