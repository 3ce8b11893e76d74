#pragma once

#include <list>

#include "sandbox/channel/open_filter.h"
#include "sandbox/interface/run.h"
#include "sandbox/workspace/agent_steps.h"
#include "sandbox/workspace/guest_watches.h"
#include "sandbox/workspace/mounted_folder.h"

namespace interlock::sandbox {

// Ties one sandbox to its folders: has init watch the labelled files, reports what is opened, labels what is written
// afterwards, and has what is planted looked at.
class Tracker final : private Activity, public std::enable_shared_from_this<Tracker> {
 public:
  static constexpr size_t kMaxCovers = 1000;

  // What befell a command.
  struct Findings {
    std::vector<Planted> planted;
    Strings locked;  // files that it could not change, since the host has them locked
    bool filled_home = false;
    Strings assumptions;  // why labels were assumed, each with its remedy
  };
  using Finished = std::function<void(Findings)>;
  struct Links {
    std::function<void(const Frame&)> send;
    std::function<void(const GitView&)> show_git;
    std::function<void(const std::string& why)> fail;  // the sandbox must end
  };

  // The first of `folders` is the workspace.
  Tracker(net::Loop& loop, const std::vector<std::shared_ptr<Workspace>>& folders,
          std::shared_ptr<Supervisor> supervisor);

  // Call it once the folders are mounted in the sandbox.
  void connect(Machine& machine, Links links);
  // The sandbox is ending, and then has ended. Only `finish` may follow.
  void disconnect() { links_.reset(); }
  void machine_ended();

  // Runs `task` once every change on the host so far has had its effect: watches sent, covers mounted, labels raised.
  void when_current(net::Task task);
  // The same, and all is ready for `count` more commands: what any sandbox has written here so far has its labels.
  void prepare(size_t count, net::Task task);

  // Calls `start` at the moment when init should start it.
  void begin(uint32_t id, const Command& command, const net::Task& start);
  // A confined agent's next tool call. `done` runs once all before it has its labels.
  void next_step(const Step& step, const net::Task& done);
  // If the command left processes behind, call it again when those have ended.
  void finish(uint32_t id, bool leaves_processes, const Finished& done);

  // init saw an open. `noted` runs once that is recorded, unless it `is_repeat` and so was recorded before.
  void opened(const std::string& path, Labels labels, bool is_repeat, const net::Task& noted);
  // init has started a command's first process.
  void started(uint32_t command, pid_t process);
  void evicted();
  // The running commands have taken these in.
  void take_in(Labels labels);

  // Whether a repository in its folders proves that one commit descends from another.
  void is_ancestor(const std::string& older, const std::string& newer, const std::function<void(bool)>& done);
  History& history() { return workspace().registry().history; }

 private:
  friend MountedFolder;
  static constexpr std::string_view kTooManyPrivate =
      "private files lie in more folders than can be watched; `interlock files list` shows those that commands "
      "labelled, and `interlock files clear` cleans them";

  void changing(const FileChange& change) override;
  void forked(pid_t parent, pid_t child) override;
  void ended(pid_t process) override;
  void opening(pid_t process, std::string_view name, bool for_writing) override;
  void trace_lost() override { openers_.forget_all(); }

  Workspace& workspace() { return folders_.front().followed(); }
  bool is_busy() const { return !running_.empty(); }
  bool sees_changes() const { return sees_changes_; }
  bool has_labels() const;
  Commands writers_of(const std::string& path) const;
  void drain();

  // For its folders.
  void mount(const Cover& cover);
  void exposed(const std::string& path, Labels labels);
  void assume(Labels labels, const std::string& why);
  void note_unwatched(Labels labels);
  void read_on_host(const std::string& path, Labels labels);
  void label_writes(net::Task done);
  void caught_up();
  void echo(const std::string& path);
  void refresh_git_soon();
  void flush_soon();
  void note_program_written();

  void watch_all();
  void refresh_git();
  void release_programs(net::Task done);
  void when_settled(net::Task task);
  // Runs `task` once all that has been written so far has its labels, and has been looked at.
  void when_labelled(bool is_last, const net::Task& task);
  void apply_settled();
  void spread(Labels labels, const Commands& by);
  void retire(const Commands& ended);
  void close_command(uint32_t id, bool leaves_processes, const Finished& done);
  void look_for_maps_soon();
  void inspect(bool is_last);
  void report(const MountedFolder& folder, std::vector<Planted> found);
  void flush(bool is_last = false);
  // Counts as pending until it is called, and ends the sandbox if that is with an error.
  Reply<void> pending(const net::Task& then);
  // The same, for work that cannot fail.
  net::Task hold();
  void release();

  net::Loop& loop_;
  std::shared_ptr<Supervisor> supervisor_;
  std::list<MountedFolder> folders_;
  Machine* machine_ = nullptr;
  std::optional<Links> links_;
  bool sees_changes_ = false;
  bool traces_ = false;
  net::Timer flusher_{loop_};
  bool flush_due_ = false;
  net::Timer map_seeker_{loop_};
  bool seeks_maps_ = false;
  net::Timer settler_{loop_};
  uint32_t settled_ = 0;  // the latest batch that is
  std::vector<std::pair<uint32_t, net::Task>> awaiting_batch_;
  net::Timer echoer_{loop_};
  std::set<std::string> unechoed_;
  net::Timer evictor_{loop_};
  bool holds_programs_ = false;  // gVisor has one open for writing, so that it cannot run on the host
  std::deque<net::Task> awaiting_eviction_;
  net::Timer eviction_deadline_{loop_};
  bool git_has_changed_ = false;

  std::set<uint32_t> running_;              // the commands that still have a process
  std::map<uint32_t, Command> foreground_;  // those that have not exited
  std::set<uint32_t> background_;           // those that have
  Openers openers_;
  std::optional<AgentSteps> agent_;
  int64_t step_began_ = 0;
  net::Timer retirer_{loop_};
  bool retirement_due_ = false;
  Findings findings_;
  int inspections_ = 0;  // that wait for an answer
  std::vector<net::Task> awaiting_inspections_;
  GuestWatches watches_;
  Labels unwatched_;    // of the private files for which init has no room
  OpenFilter exposed_;  // what the host has reported since the last command began
  std::set<std::pair<uint32_t, std::string>> covers_;

  int pending_ = 0;
  std::vector<net::Task> waiting_;
};

}  // namespace interlock::sandbox
