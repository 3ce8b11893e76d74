#pragma once

#include "sandbox/workspace/claims.h"
#include "sandbox/workspace/command_writes.h"
#include "sandbox/workspace/workspace.h"

namespace interlock::sandbox {

class Tracker;

// One followed folder in one sandbox. It tells that sandbox's writes there from everyone else's, and passes on what
// matters to a reader under the names that init knows: within the workspace, or else absolute.
class MountedFolder final : private Workspace::Observer, private Registry::Writer {
 public:
  MountedFolder(Tracker& tracker, uint32_t slot, std::shared_ptr<Workspace> followed);
  ~MountedFolder();
  MountedFolder(const MountedFolder&) = delete;
  MountedFolder& operator=(const MountedFolder&) = delete;

  Workspace& followed() const { return *followed_; }
  bool is_writable() const { return followed_->spec().kind != WorkspaceSpec::Kind::read_only; }
  std::string name_of(const std::string& path) const;

  // These tell the tracker all that is known so far.
  void tell_labels();
  void tell_covers();
  void blinded() override;

  void changing(const FileChange& change);
  // The changes up to that batch have been made, and the host's events for them have been taken in.
  void settle(uint32_t batch);
  // What it has written and not mapped is accounted for.
  void end_command(uint32_t id);

  // Those that a confined agent has written, and that have yet to get these labels of its session.
  FileLabels transcripts_labelled(Labels labels);

  Claims claimed;
  CommandWrites writes;
  std::set<std::string> uninspected;

 private:
  void labelled(const std::string& path, Labels labels, bool is_file) override;
  void gone(const std::string& path) override;
  void covered(const Cover& cover) override;
  void linked(Labels labels, const std::string& path) override;
  void read_on_host(const std::string& path, Labels labels) override;
  void missed(Labels labels, const std::string& why) override;
  void caught_up() override;
  bool is_busy() const override;
  void written(const std::string& path, bool is_new_folder) override;
  void removed(const std::string& path, Labels loose) override;
  void changed_at(const std::string& path, int64_t time) override;
  bool has_labels() const override { return is_writable() && writes.has_labels(); }
  void label_writes(net::Task done) override;

  const std::string& folder() const override { return followed_->spec().folder; }
  void drain() override;
  bool claims(const std::string& path) const override;
  bool may_write_unseen(const std::string& path) const override;

  bool is_program(const std::string& path) const;
  void note_write(const std::string& path, bool is_new_folder);
  void note_outside_change(const std::string& path);

  Tracker& tracker_;
  uint32_t slot_;
  std::shared_ptr<Workspace> followed_;
  // Of the files that it could write unseen: the time up to which their changes are known to be someone else's.
  std::map<std::string, int64_t> accounted_;
  FileLabels transcripts_;  // with what they have been given
};

}  // namespace interlock::sandbox
