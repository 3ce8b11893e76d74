#pragma once

#include "sandbox/workspace/workspace.h"

namespace interlock::sandbox {

// One of the extra folders that a sandbox can read. It is followed as a workspace is, and what matters to a reader is
// passed on under absolute paths.
class ExtraFolder final : private Workspace::Observer {
 public:
  ExtraFolder(std::shared_ptr<Workspace> folder, Workspace::Observer& reader)
      : folder_(std::move(folder)), reader_(reader) {
    folder_->add(*this);
  }
  ~ExtraFolder() { folder_->remove(*this); }
  ExtraFolder(const ExtraFolder&) = delete;
  ExtraFolder& operator=(const ExtraFolder&) = delete;

  Workspace& followed() const { return *folder_; }
  // Tells the reader all that is known so far.
  void tell_labels() {
    for (const auto& [path, labels] : folder_->labelled_paths())
      labelled(path, labels, folder_->is_labelled_file(path));
  }
  void tell_covers() {
    for (const Cover& cover : folder_->covers()) covered(cover);
  }
  void tell_if_blind() {
    if (folder_->is_blind()) exposed("", folder_->spec().worst);
  }

 private:
  void labelled(const std::string& path, Labels labels, bool is_file) override {
    reader_.labelled(absolute(path), labels, is_file);
  }
  void gone(const std::string& path) override { reader_.gone(absolute(path)); }
  void covered(const Cover& cover) override {
    if (cover.hidden) reader_.covered({absolute(cover.path), true});
  }
  void read_on_host(const std::string& path, Labels labels) override { reader_.read_on_host(absolute(path), labels); }
  void caught_up() override { reader_.caught_up(); }

  // A link or a move here is never a command's doing.
  void exposed(const std::string& path, Labels labels) override {
    if (!path.empty()) return;
    // Apart, since together they would say that writes were missed too.
    reader_.exposed("", {labels.data, 0});
    reader_.exposed("", {0, labels.untrusted});
  }

  std::string absolute(const std::string& path) const { return join_path(folder_->spec().folder, path); }

  std::shared_ptr<Workspace> folder_;
  Workspace::Observer& reader_;
};

}  // namespace interlock::sandbox
