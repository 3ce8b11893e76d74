#pragma once

#include <memory>
#include <string>

#include "sandbox/workspace/workspace.h"

namespace interlock::sandbox {

// One of the further folders that a sandbox can read. It is followed as a workspace is, and what matters to a reader is
// passed on under absolute paths.
class SideFolder final : private Workspace::Observer {
 public:
  SideFolder(std::shared_ptr<Workspace> folder, Workspace::Observer& reader);
  ~SideFolder() { folder_->remove(*this); }
  SideFolder(const SideFolder&) = delete;
  SideFolder& operator=(const SideFolder&) = delete;

  Workspace& followed() const { return *folder_; }
  // Tells the reader all that is known so far.
  void tell_marks();
  void tell_covers();
  void tell_if_blind();

 private:
  void marked(const std::string& path, Labels labels, bool is_file) override;
  void gone(const std::string& path) override { reader_.gone(absolute(path)); }
  void covered(const Cover& cover) override;
  void exposed(const std::string& path, Labels labels) override;
  void glimpsed(const std::string& path, Labels labels) override { reader_.glimpsed(absolute(path), labels); }
  void caught_up() override { reader_.caught_up(); }

  // No command can write here.
  void written(const std::string& /*path*/, bool /*is_new_folder*/) override {}
  void changed_at(const std::string& /*path*/, int64_t /*time*/) override {}
  bool has_marks() const override { return false; }
  void label_writes(net::Task done) override { done(); }
  bool is_busy() const override { return false; }

  std::string absolute(const std::string& path) const { return join_path(folder_->spec().folder, path); }

  std::shared_ptr<Workspace> folder_;
  Workspace::Observer& reader_;
};

}  // namespace interlock::sandbox
