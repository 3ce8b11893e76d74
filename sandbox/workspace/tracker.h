#pragma once

#include <list>

#include "sandbox/channel/open_filter.h"
#include "sandbox/interface/run.h"
#include "sandbox/workspace/command_writes.h"
#include "sandbox/workspace/extra_folder.h"
#include "sandbox/workspace/workspace.h"

namespace interlock::sandbox {

// Ties one sandbox to its workspace: has init watch the labelled files, reports what is opened, labels what is written
// afterwards, and has what is planted looked at.
class Tracker final : public Workspace::Observer, public std::enable_shared_from_this<Tracker> {
 public:
  // Setting a watch inside takes time. Past this many private paths, or as many that are only untrusted, files are
  // watched by way of their folders. Past as many again, the rest count as opened at once.
  static constexpr size_t kMaxWatches = 1000;
  static constexpr size_t kMaxCovers = 1000;

  using Finished = std::function<void(std::vector<Planted>)>;
  struct Links {
    Machine* machine = nullptr;
    std::function<void(const Frame&)> send;
    std::function<void(const std::string& why)> fail;  // the sandbox must end
  };

  Tracker(net::Loop& loop, std::shared_ptr<Workspace> workspace,
          const std::vector<std::shared_ptr<Workspace>>& extra_folders, std::shared_ptr<Supervisor> supervisor);
  ~Tracker();

  // Call it once the workspace is mounted in the sandbox.
  void connect(Links links);
  // The sandbox is gone. Only `finish` may follow.
  void disconnect() { links_.reset(); }

  // Runs `task` once every change on the host so far has had its effect: watches sent, covers mounted, labels raised.
  void when_current(net::Task task);
  // The same, and what any sandbox in this workspace has written so far has its labels.
  void when_all_labelled(net::Task task);

  // Calls `start` at the moment when init should start it.
  void begin(uint32_t id, const Command& command, const net::Task& start);
  // Gives what was planted. If the command left processes behind, call it again when those have ended.
  void finish(uint32_t id, bool leaves_processes, const Finished& done);

  // init saw an open. `noted` runs once that is recorded.
  void opened(const std::string& path, Labels labels, const net::Task& noted);
  // The running commands have taken these in.
  void take_in(Labels labels);

 private:
  struct Watches {
    std::map<std::string, Labels> own;
    std::map<std::string, Labels> by_name;
    std::set<std::string> folders;  // of those
  };

  void labelled(const std::string& path, Labels labels, bool is_file) override;
  void gone(const std::string& path) override;
  void covered(const Cover& cover) override;
  void written(const std::string& path, bool is_new_folder) override;
  void changed_at(const std::string& path, int64_t time) override;
  bool has_labels() const override { return writes_.has_labels(); }
  void label_writes(net::Task done) override;
  void exposed(const std::string& path, Labels labels) override;
  void read_on_host(const std::string& path, Labels labels) override;
  void caught_up() override;
  bool is_busy() const override { return !writes_.empty(); }

  std::vector<Workspace*> followed() const;
  void watch_all();
  void close_command(uint32_t id, bool leaves_processes, const Finished& done);
  void look_for_maps_soon();
  void mount(const std::vector<Cover>& covers);
  // Counts as pending until it is called, and ends the sandbox if that is with an error.
  Reply<void> pending(const net::Task& then);
  // The same, for work that cannot fail.
  net::Task hold();
  void release();
  void flush_soon();
  void flush();

  net::Loop& loop_;
  std::shared_ptr<Workspace> workspace_;
  std::list<ExtraFolder> extra_folders_;
  std::shared_ptr<Supervisor> supervisor_;
  std::optional<Links> links_;
  net::Timer flusher_;
  bool flush_due_ = false;
  net::Timer map_seeker_;
  bool seeks_maps_ = false;

  CommandWrites writes_;
  std::map<uint32_t, Command> foreground_;  // the commands that have not exited
  std::set<uint32_t> background_;           // those that have, and left processes
  std::set<std::string> uninspected_;
  std::vector<Planted> planted_;
  std::array<Watches, 2> watched_;  // those that are only untrusted, and the private
  Labels unwatched_;                // of the labelled files that are not in `watched_`
  OpenFilter exposed_;              // what the host has reported since the last command began
  size_t covers_ = 0;

  int pending_ = 0;
  std::vector<net::Task> waiting_;
};

}  // namespace interlock::sandbox
