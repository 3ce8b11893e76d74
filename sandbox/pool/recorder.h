#pragma once

#include "sandbox/interface/run.h"
#include "sandbox/interface/shadow_store.h"
#include "sandbox/workspace/workspace.h"

namespace interlock::sandbox {

// Has one sandbox's changes kept in the shadow store, each under the command or tool call that was started last, and
// reads back what they came to. It does one thing at a time, in the order asked.
class Recorder final : public std::enable_shared_from_this<Recorder> {
 public:
  // `folders` are by slot. After `fail` the sandbox must end.
  Recorder(net::Loop& loop, std::shared_ptr<ShadowStore> store, std::vector<std::shared_ptr<Workspace>> folders,
           std::function<void(const std::string& why)> fail);

  // Once the folders are attached, and the machine's changes are being followed.
  void connect(Machine& machine);
  void machine_ended();

  // It may not start before `ready`, and `has_begun` is true from then on.
  void begin(const std::shared_ptr<Run>& run, const net::Task& ready);
  bool has_begun(const std::shared_ptr<Run>& run) const { return includes(foreground_, run); }
  void next_step(int64_t decision, const net::Task& done);
  // Without a `run`, a background job has ended. `any_left` says whether any job is left.
  void end(const std::shared_ptr<Run>& run, bool any_left, const std::function<void(shadow::Summary)>& done);

 private:
  using Job = std::function<void(const net::Task& next)>;

  void add(Job job);
  void go_on();
  bool is_idle();
  void renew_pack(int64_t record, const net::Task& next);
  void hand_over_pack(const net::Task& next);
  void mark(shadow::Mark mark, const net::Task& next);
  void read(int64_t from, const std::function<void(shadow::Summary)>& done);
  void report(std::vector<std::pair<int64_t, shadow::Summary>> steps);
  void tick();
  shadow::FileState pack_state() const;

  std::shared_ptr<ShadowStore> store_;
  std::vector<std::shared_ptr<Workspace>> folders_;
  std::function<void(const std::string&)> fail_;
  std::shared_ptr<OutsideChanges> outside_ = std::make_shared<OutsideChanges>();
  Machine* machine_ = nullptr;
  bool sees_changes_ = false;
  bool has_ended_ = false;
  net::Task interrupted_;  // what waits for the machine
  std::deque<Job> jobs_;   // the first is under way
  net::Timer ticker_;

  std::shared_ptr<OpenPack> pack_;
  std::vector<std::shared_ptr<OpenPack>> unread_packs_;
  shadow::History history_;   // since the sandbox was last idle. Only a job touches it
  shadow::FileState marked_;  // the pack, as it was before the last mark
  shadow::FileState read_;    // and before it was last read

  std::vector<std::shared_ptr<Run>> foreground_;
  bool has_background_ = false;
  int64_t step_ = 0;                // the decision that changes are listed under
  size_t unreported_ = 0;           // the first step that may have more to report
  std::set<std::string> reported_;  // of that step
};

}  // namespace interlock::sandbox
