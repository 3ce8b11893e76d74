#include "sandbox/workspace/side_folder.h"

namespace interlock::sandbox {

SideFolder::SideFolder(std::shared_ptr<Workspace> folder, Workspace::Observer& reader)
    : folder_(std::move(folder)), reader_(reader) {
  folder_->add(*this);
}

void SideFolder::tell_marks() {
  for (const auto& [path, labels] : folder_->marked_paths()) marked(path, labels, folder_->is_marked_file(path));
}

void SideFolder::tell_covers() {
  for (const Cover& cover : folder_->covers()) covered(cover);
}

void SideFolder::tell_if_blind() {
  if (folder_->is_blind()) exposed("", folder_->spec().worst);
}

void SideFolder::marked(const std::string& path, Labels labels, bool is_file) {
  reader_.marked(absolute(path), labels, is_file);
}

void SideFolder::covered(const Cover& cover) {
  if (cover.hidden) reader_.covered({absolute(cover.path), true});
}

// A link or a move here is never a command's doing.
void SideFolder::exposed(const std::string& path, Labels labels) {
  if (!path.empty()) return;
  // Apart, since together they would say that writes were missed too.
  reader_.exposed("", {labels.data, 0});
  reader_.exposed("", {0, labels.untrusted});
}

}  // namespace interlock::sandbox
