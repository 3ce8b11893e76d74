#pragma once

#include <sys/types.h>

#include "sandbox/tree/tree_watch.h"
#include "sandbox/workspace/outside_changes.h"
#include "sandbox/workspace/protection.h"

namespace interlock::sandbox {

// What is known of one workspace, kept current from the host's side and shared by the sandboxes that use it: which
// files carry labels, under whatever name, and which are covered. Paths are within it.
class Workspace final : private TreeWatch::Listener {
 public:
  // A sandbox that uses it.
  class Observer {
   public:
    // A file, or a folder for the files directly in it. With no labels, it is clean again.
    virtual void labelled(const std::string& path, Labels labels, bool is_file) = 0;
    virtual void gone(const std::string& path) = 0;  // with all beneath it
    virtual void covered(const Cover& cover) = 0;
    // Someone may have given a labelled file another name. Without a path, it is not known which file.
    virtual void linked(Labels labels, const std::string& path) = 0;
    // Someone, perhaps on the host, read an untrusted file that no watch inside follows.
    virtual void read_on_host(const std::string& path, Labels labels) = 0;
    // Events were lost, so files with these labels may have been opened unseen.
    virtual void missed(Labels labels, const std::string& why) = 0;
    virtual void blinded() = 0;
    virtual void caught_up() = 0;

    // Whether its commands are running, and can write here.
    virtual bool is_busy() const = 0;
    // By whomever. Moving it may have shown `loose` labels.
    virtual void written(const std::string& path, bool is_new_folder) = 0;
    virtual void removed(const std::string& path, Labels loose) = 0;
    // It may have been written through a memory map, no later than `time`, which is as `file_clock` gives it.
    virtual void changed_at(const std::string& path, int64_t time) = 0;
    // Whether its running commands have taken any in, and the labelling of all that they have written so far.
    virtual bool has_labels() const = 0;
    virtual void label_writes(net::Task done) = 0;

   protected:
    ~Observer() = default;
  };

  static Result<std::shared_ptr<Workspace>> open(net::Loop& loop, WorkspaceSpec spec,
                                                 std::shared_ptr<Registry> registry,
                                                 std::shared_ptr<Supervisor> supervisor);
  ~Workspace() { registry_->workspaces.erase(this); }

  void add(Observer& observer) { observers_.insert(&observer); }
  void remove(Observer& observer) { observers_.erase(&observer); }

  // Adds to `changes` for as long as that is kept.
  void tell(const std::shared_ptr<OutsideChanges>& changes) { told_.push_back(changes); }

  // Tells the observers of all changes so far. Returns false if `caught_up` has to be waited for.
  Result<bool> catch_up();
  // Whether its path still leads to the folder that is being followed.
  bool is_in_place() const;
  // Why some of it cannot be watched, with the remedy; empty if all can.
  const std::string& blindness() const { return watch_->blindness(); }
  // Tries to watch all of it again.
  void recover();

  // Its labels belong to no one session, but each change of them is recorded as some session's: from now on, this
  // one's.
  void set_supervisor(std::shared_ptr<Supervisor> supervisor) { supervisor_ = std::move(supervisor); }
  // Adds labels for good. A folder's go for all that is or will be in it.
  void add_labels(const FileLabels& more);
  // Has each observer label what it has written. `make_waiter` gives what one that needs time calls when it is done.
  void label_writes(const std::function<net::Task()>& make_waiter);
  // A sandbox has had this file open for writing.
  void released(const std::string& path) override;
  // Takes in changes that have been stored already.
  void adopt(const FileLabels& changes);
  void set_harmless(const HarmlessFiles& files);
  // Empties a labelled file that a command is about to overwrite, so that opening it reveals nothing.
  void empty(const std::string& path);
  // The guarded files that a command may have changed with no event. Others that have changed are their owner's doing.
  Strings changed_unseen();
  // Has the host tell of reads in a folder, for untrusted files that are too many to watch inside.
  void watch_reads(const std::string& folder);

  const WorkspaceSpec& spec() const { return spec_; }
  bool is_labelled_file(const std::string& path) const { return files_.contains(path); }
  // All that `labelled` would say.
  FileLabels labelled_paths() const;
  Labels labels_of(const std::string& path) const;
  int64_t busy_sandboxes() const { return std::ranges::count_if(observers_, &Observer::is_busy); }
  Protection& protection() { return protection_; }
  Registry& registry() const { return *registry_; }
  const Tree& tree() const { return tree_; }

 private:
  // Inode numbers are used again, so the time of birth goes with one.
  struct Identity {
    uint64_t inode = 0;
    int64_t born = 0;
    auto operator<=>(const Identity&) const = default;
  };
  struct File {
    Identity identity;
    Labels labels;
    std::string watched_at;    // its own path, or its folder's if it has only the labels of a folder labelled whole
    bool hides_links = false;  // no watch tells of a new name for it
  };

  Workspace(WorkspaceSpec spec, std::shared_ptr<Registry> registry, std::shared_ptr<Supervisor> supervisor);

  void before_events() override;
  bool skips(const std::string& folder) override { return spec_.skips && spec_.skips(folder); }
  void found(const TreeWatch::Entry& entry) override;
  void modified(const std::string& path) override;
  void removed(const std::string& path, bool moved) override;
  void linked(const std::string& path) override;
  void vanished() override;
  bool wants_reads(const std::string& folder) override;
  void was_read(const std::string& path) override;
  void overflowed() override;
  void blinded() override;
  void caught_up() override;

  bool is_busy() const { return std::ranges::any_of(observers_, &Observer::is_busy); }
  bool is_claimed(const std::string& path) const { return registry_->is_claimed(join_path(spec_.folder, path)); }
  std::vector<std::shared_ptr<OutsideChanges>> to_tell();
  void note_written(const std::string& path, bool is_claimed);
  void note_disarmed(const std::string& path);
  void found_link(const std::string& path, const PathPolicy& policy);
  void label_file(const std::string& path, Labels own);
  void look_again(const std::string& path);
  void store_labels() {
    if (!unstored_.empty()) supervisor_->store_file_labels(std::exchange(unstored_, {}));
  }
  void label_where_moved(FileLabels more);
  void clear_labels(const std::string& path);
  void label_afresh(const Strings& names);
  Labels file_labels_over(const std::string& path) const;
  PathPolicy policy_of(const std::string& path) const;
  std::optional<Identity> identity_of(const std::string& path, bool* has_other_names = nullptr) const;

  WorkspaceSpec spec_;
  Tree tree_;
  std::shared_ptr<Registry> registry_;
  std::shared_ptr<Supervisor> supervisor_;
  std::unique_ptr<TreeWatch> watch_;
  Fd folder_;  // held open, so that no new folder can have its inode
  Protection protection_;
  std::set<Observer*> observers_;
  std::vector<std::weak_ptr<OutsideChanges>> told_;
  Result<bool> loaded_ = false;

  FileLabels stored_labels_;
  FileLabels unstored_;
  std::map<std::string, PathPolicy> linked_;  // what a link that the policy names makes of its target
  std::map<std::string, File> files_;         // those with labels
  std::map<Identity, Labels> identities_;     // of those, and of any that were moved or removed since
  std::set<std::string> read_folders_;
  bool has_missed_ = false;  // events, and is scanning to make up for that
  bool seek_other_names_ = false;
  bool may_hide_links_ = false;
  std::optional<Labels> hidden_links_;  // of the files that do, worked out once for a burst of events
  bool stamps_maps_ = true;             // tmpfs does not, if the page was read first
};

}  // namespace interlock::sandbox
