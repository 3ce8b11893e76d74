#pragma once

#include "sandbox/egress/proxy.h"
#include "sandbox/interface/run.h"
#include "sandbox/interface/runner.h"
#include "sandbox/pool/recorder.h"
#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {

// One sandbox, from boot to end. It may wait in the pool, then serves one session, and is never used again.
// All that init says is treated as a stranger's word: it can raise labels and ask for connections, and no more.
class Sandbox final : public std::enable_shared_from_this<Sandbox> {
 public:
  struct Tenant {
    std::string agent;
    std::shared_ptr<Supervisor> supervisor;
    std::shared_ptr<Workspace> workspace;
    std::string mount_point;  // where commands see the workspace
    std::vector<std::shared_ptr<Workspace>> extra_folders;
    std::shared_ptr<ShadowStore> shadow_store;
  };

  // `changed` is called, never from inside a method here, when it has no command left or is gone.
  static Result<std::shared_ptr<Sandbox>> boot(net::Loop& loop, const Runner& runner, BootSpec spec, net::Task changed);

  void assign(Tenant tenant);
  void run(std::shared_ptr<Run> run);
  // Open connections are judged again before they send more.
  void reconsider() {
    if (proxy_) proxy_->reconsider();
  }
  // Commands that have not finished get this outcome.
  void end(Outcome outcome);

  const BootSpec& spec() const { return spec_; }
  const std::optional<Tenant>& tenant() const { return tenant_; }
  bool is_ending() const { return ending_.has_value(); }
  bool is_gone() const { return !machine_ && runs_.empty() && ending_jobs_ == 0; }
  bool was_ready() const { return ready_; }
  bool has_commands() const { return !waiting_.empty() || !runs_.empty(); }
  // Nothing is running in it, not even in the background.
  bool is_idle() const { return !is_ending() && !has_commands() && lingering_.empty(); }
  Millis last_used() const { return last_used_; }

 private:
  Sandbox(net::Loop& loop, BootSpec spec, Fd channel, net::Task changed);

  void send(const Frame& frame, Fd descriptor = {});
  void answer(const Frame& frame, Fd descriptor = {});
  void receive(std::string_view bytes);
  bool handle(const Frame& frame);
  std::vector<std::shared_ptr<Workspace>> folders() const;
  void attach();
  void show_git(const GitView& view);
  void provision();
  void send_environment(const Command& command);
  void take_secrets(Result<AgentSecrets> secrets);
  void start_waiting();
  void start(const std::shared_ptr<Run>& run);
  void next_step(const Step& step, const Reply<void>& done);
  void exited(uint32_t id, Outcome outcome, bool leaves_processes);
  void finish(uint32_t id, Outcome outcome, bool leaves_processes);
  void fail(const std::string& why);
  void machine_ended(const Ending& ending);
  void wake();
  void rest();

  net::Loop& loop_;
  BootSpec spec_;
  net::Task changed_;
  std::shared_ptr<net::Stream> channel_;
  std::unique_ptr<Machine> machine_;
  Confinement confinement_;
  FrameReader frames_{kMaxFrameToDaemon};
  net::Timer deadline_;  // for booting, then for idling
  net::Timer freezer_;

  std::optional<Tenant> tenant_;
  std::shared_ptr<Tracker> tracker_;
  std::shared_ptr<Recorder> recorder_;
  std::optional<Proxy> proxy_;
  std::optional<std::pair<Environment, Environment>> environment_;  // as last sent: the proxy's and the tools'
  GitView git_view_;
  bool ready_ = false;
  bool provisioned_ = false;
  bool frozen_ = false;
  std::optional<Outcome> ending_;
  Millis last_used_ = 0;

  uint32_t last_id_ = 0;
  std::deque<std::shared_ptr<Run>> waiting_;
  std::map<uint32_t, std::shared_ptr<Run>> runs_;
  std::set<uint32_t> lingering_;  // commands that have left processes behind
  int ending_jobs_ = 0;           // commands and background jobs whose changes are being read
  std::set<uint32_t> settled_early_;
  std::set<uint32_t> settling_;
  std::shared_ptr<void> following_secrets_;
  size_t unanswered_ = 0;  // of init's reports
  Labels last_opened_;
  int unread_answers_ = 0;
};

}  // namespace interlock::sandbox
