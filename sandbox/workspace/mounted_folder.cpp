#include "sandbox/workspace/mounted_folder.h"

#include <chrono>

#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {
namespace {

// No file that has changed so far is stamped with a later time.
int64_t exact_clock() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

}  // namespace

MountedFolder::MountedFolder(Tracker& tracker, uint32_t slot, std::shared_ptr<Workspace> followed)
    : tracker_(tracker), slot_(slot), followed_(std::move(followed)) {
  followed_->add(*this);
  if (is_writable()) followed_->registry().writers.insert(this);
}

MountedFolder::~MountedFolder() {
  followed_->remove(*this);
  followed_->registry().writers.erase(this);
}

std::string MountedFolder::name_of(const std::string& path) const {
  return slot_ == 0 ? path : join_path(followed_->spec().seen_at(), path);
}

void MountedFolder::tell_labels() {
  std::vector<std::pair<std::string, Labels>> paths;
  std::ranges::copy(followed_->labelled_paths(), std::back_inserter(paths));
  std::ranges::stable_sort(paths, std::greater(), [](const auto& path) { return path.second.data; });
  for (const auto& [path, labels] : paths) labelled(path, labels, followed_->is_labelled_file(path));
}

void MountedFolder::tell_covers() {
  for (const Cover& cover : followed_->protection().covers()) covered(cover);
}

void MountedFolder::labelled(const std::string& path, Labels labels, bool is_file) {
  if (!tracker_.links_) return;
  // gVisor never closes a file that is watched inside, and the host could not run it.
  const bool goes_by_host = labels.any() && labels.data == 0 && is_file && is_program(path);
  if (tracker_.watches_.watch(name_of(path), goes_by_host ? Labels() : labels, is_file) && !goes_by_host) return;
  // The host sees a read, though not one through a memory map, which is too little for a private file.
  labels.data > 0 ? tracker_.note_unwatched(labels) : followed_->watch_reads(is_file ? folder_of(path) : path);
}

void MountedFolder::gone(const std::string& path) { tracker_.watches_.gone(name_of(path)); }

void MountedFolder::covered(const Cover& cover) {
  if (!is_writable() && cover.kind != Cover::Kind::hidden) return;
  Cover here = cover;
  here.slot = slot_;
  tracker_.mount(here);
}

// Where the sandbox's changes are seen, so is each link that it makes.
void MountedFolder::linked(Labels labels, const std::string& path) {
  if (tracker_.sees_changes() || !is_writable()) return;
  path.empty()
      ? tracker_.assume(labels, "a file in a private folder may have been linked to; clear that folder's labels")
      : tracker_.exposed(name_of(path), labels);
}

void MountedFolder::read_on_host(const std::string& path, Labels labels) {
  tracker_.read_on_host(name_of(path), labels);
}

void MountedFolder::missed(Labels labels, const std::string& why) {
  if (!tracker_.sees_changes() && is_busy()) {
    labels = followed_->spec().worst;
    writes.write_anywhere();
  }
  tracker_.assume(labels, why);
}

void MountedFolder::blinded() {
  if (!followed_->blindness().empty()) missed(followed_->spec().worst, followed_->blindness());
}

void MountedFolder::caught_up() { tracker_.caught_up(); }
void MountedFolder::label_writes(net::Task done) { tracker_.label_writes(std::move(done)); }
void MountedFolder::drain() { tracker_.drain(); }
bool MountedFolder::is_busy() const { return is_writable() && tracker_.is_busy(); }

bool MountedFolder::claims(const std::string& path) const {
  return tracker_.sees_changes() ? claimed.has(path) : is_busy();
}

bool MountedFolder::may_write_unseen(const std::string& path) const {
  return is_busy() && (!tracker_.sees_changes() || claimed.may_write_unseen(path));
}

void MountedFolder::changing(const FileChange& change) {
  using enum FileChange::Kind;
  claimed.add(change);
  if (change.kind == link) tracker_.exposed(name_of(change.from), followed_->labels_of(change.from));
}

// This does not wait for the host's events, which can be lost.
void MountedFolder::settle(uint32_t batch) {
  using enum FileChange::Kind;
  for (const FileChange& change : claimed.take(batch)) {
    const std::string& left = change.kind == remove ? change.path : change.from;
    if ((change.kind == remove || change.kind == move) && !followed_->tree().has(left)) claimed.forget(left);
    if (change.kind == mode) uninspected.insert(change.path);
    if (change.kind == link) uninspected.insert(change.from);
    if (change.kind == new_folder) note_write(change.path, true);
    // The files in a folder that was moved are found by a scan.
    const bool writes_file = change.kind == write || change.kind == link ||
                             (change.kind == move && !followed_->tree().has_folder(change.path));
    if (writes_file) note_write(change.path, false);
    if ((!writes_file && change.kind != mode) || !is_program(change.path)) continue;
    tracker_.note_program_written();
    if (followed_->is_labelled_file(change.path) && followed_->labels_of(change.path).data == 0)
      labelled(change.path, followed_->labels_of(change.path), true);
  }
}

// One that its owner may want to run.
bool MountedFolder::is_program(const std::string& path) const {
  struct stat status{};
  return is_writable() && followed_->spec().kind != WorkspaceSpec::Kind::cache && !followed_->spec().storage &&
         followed_->tree().look(path, status) && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0 &&
         !path.ends_with(".sample");
}

void MountedFolder::note_write(const std::string& path, bool is_new_folder) {
  const WorkspaceSpec& spec = followed_->spec();
  if (spec.is_history && !is_new_folder && spec.policy_for(path).is_transcript) {
    transcripts_.try_emplace(path);
    return tracker_.flush_soon();
  }
  // A new folder there must not be labelled whole, or the agent's own files in it would be.
  if (spec.is_history && is_new_folder) return;
  writes.write(path, is_new_folder, is_new_folder ? Commands() : tracker_.writers_of(path));
  if (!is_new_folder) uninspected.insert(path);
  tracker_.flush_soon();
}

FileLabels MountedFolder::transcripts_labelled(Labels labels) {
  FileLabels news;
  for (auto& [path, given] : transcripts_) {
    if (labels.exceeds(given)) news[path] = given.add(labels);
  }
  return news;
}

void MountedFolder::note_outside_change(const std::string& path) {
  if (!tracker_.is_busy()) return;
  if (file_name(path) == "index" || file_name(path) == "gitdir") tracker_.refresh_git_soon();
  if (slot_ == 0 && !contains('/' + path, "/.git/objects/")) tracker_.echo(path);
}

void MountedFolder::written(const std::string& path, bool is_new_folder) {
  if (is_busy() && claims(path)) return note_write(path, is_new_folder);
  if (claimed.may_write_unseen(path)) accounted_[path] = exact_clock();
  note_outside_change(path);
}

void MountedFolder::removed(const std::string& path, Labels loose) {
  accounted_.erase(path);
  if (!is_busy() || !claims(path)) return note_outside_change(folder_of(path));
  tracker_.exposed(name_of(path), loose);
  tracker_.flush_soon();
}

void MountedFolder::changed_at(const std::string& path, int64_t time) {
  const auto accounted = accounted_.find(path);
  if (!may_write_unseen(path) || (accounted != accounted_.end() && time <= accounted->second)) return;
  if (!writes.write_at(path, time, tracker_.writers_of(path))) return;
  uninspected.insert(path);
  tracker_.flush_soon();
}

void MountedFolder::end_command(uint32_t id) {
  writes.end(id);
  if (tracker_.running_.size() < 2) return;
  const int64_t now = exact_clock();
  for (const std::string& path : claimed.unseen()) {
    if (tracker_.writers_of(path) == Commands{id}) accounted_[path] = now;
  }
}

}  // namespace interlock::sandbox
