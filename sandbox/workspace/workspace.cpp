#include "sandbox/workspace/workspace.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/os/user.h"

namespace interlock::sandbox {
namespace {

// Each takes one of the host's inotify watches. Past this, any name that is gone before it can be looked at may have
// been a link out of a labelled folder.
constexpr size_t kMaxLinkWatches = 20000;
constexpr std::string_view kOverflow =
    "files changed faster than they could be followed; raise fs.inotify.max_queued_events";

void add_to(PathPolicy& policy, const PathPolicy& more) {
  policy.labels.add(more.labels);
  policy.hidden = policy.hidden || more.hidden;
  policy.read_only = policy.read_only || more.read_only;
}

}  // namespace

Workspace::Workspace(WorkspaceSpec spec, std::shared_ptr<Registry> registry, std::shared_ptr<Supervisor> supervisor)
    : spec_(std::move(spec)),
      tree_(spec_.folder, spec_.storage),
      registry_(std::move(registry)),
      supervisor_(std::move(supervisor)),
      protection_(
          spec_, *registry_,
          [this](const Cover& cover) {
            for (Observer* observer : observers_) observer->covered(cover);
          },
          [this](const std::string& path) { note_disarmed(path); }) {}

Result<std::shared_ptr<Workspace>> Workspace::open(net::Loop& loop, WorkspaceSpec spec,
                                                   std::shared_ptr<Registry> registry,
                                                   std::shared_ptr<Supervisor> supervisor) {
  std::shared_ptr<Workspace> workspace(new Workspace(std::move(spec), std::move(registry), std::move(supervisor)));
  workspace->folder_ = workspace->tree_.open("", O_PATH | O_DIRECTORY);
  if (!workspace->folder_) return system_failure("open", workspace->spec_.folder);
  struct statfs system{};
  workspace->stamps_maps_ = ::fstatfs(workspace->folder_.get(), &system) == 0 && system.f_type != TMPFS_MAGIC;
  TRY_SET(workspace->watch_, TreeWatch::open(loop, workspace->tree_, workspace->spec_.user, *workspace));
  workspace->registry_->workspaces.insert(workspace.get());
  workspace->supervisor_->load_file_labels([workspace](Result<FileLabels> stored) {
    if (!stored) {
      workspace->loaded_ = Failure(stored.error());
      return workspace->caught_up();
    }
    workspace->loaded_ = true;
    workspace->stored_labels_.merge(*stored);
    workspace->watch_->rescan("", false);
  });
  return workspace;
}

bool Workspace::is_in_place() const {
  struct stat followed{};
  struct stat named{};
  return ::fstat(folder_.get(), &followed) == 0 && tree_.look("", named) && followed.st_dev == named.st_dev &&
         followed.st_ino == named.st_ino;
}

Result<bool> Workspace::catch_up() {
  if (!is_in_place()) return unavailable("{} was moved or deleted", tree_.root());
  TRY_SET(const bool loaded, loaded_);
  watch_->drain();
  return loaded && !watch_->is_scanning();
}

void Workspace::recover() {
  if (!watch_->is_scanning()) watch_->rescan("", false);
}

Labels Workspace::file_labels_over(const std::string& path) const {
  Labels labels;
  each_above(stored_labels_, path, [&](const std::string&, Labels more) { labels.add(more); });
  return labels;
}

PathPolicy Workspace::policy_of(const std::string& path) const {
  PathPolicy policy = spec_.policy_for(path);
  struct stat status{};
  if (const auto harmless = spec_.harmless.find(path);
      harmless != spec_.harmless.end() && tree_.look(path, status) && harmless->second.is_still(status))
    policy.labels.data = harmless->second.data;
  each_above(linked_, path, [&](const std::string&, const PathPolicy& more) { add_to(policy, more); });
  each_above(stored_labels_, path, [&](const std::string& above, Labels labels) {
    // A folder that is merely untrusted, such as one of packages, has too many files to watch one by one.
    if (above == path || labels.data > 0) policy.labels.add(labels);
  });
  return policy;
}

std::optional<Workspace::Identity> Workspace::identity_of(const std::string& path, bool* has_other_names) const {
  struct statx status{};
  if (::statx(AT_FDCWD, tree_.on_disk(path).c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) !=
          0 ||
      !S_ISREG(status.stx_mode)) {
    return {};
  }
  if (has_other_names != nullptr) *has_other_names = status.stx_nlink > 1;
  return Identity{status.stx_ino, status.stx_btime.tv_sec * 1'000'000'000 + status.stx_btime.tv_nsec};
}

void Workspace::found(const TreeWatch::Entry& entry) {
  const PathPolicy policy = policy_of(entry.path);
  if (entry.type == DT_LNK) found_link(entry.path, policy);
  const bool by_sandbox = is_claimed(entry.path);
  protection_.found(entry.path, policy, by_sandbox, entry.changed);
  if (entry.type != DT_LNK) protection_.cover(entry.path, policy, by_sandbox);
  if (entry.type == DT_REG) {
    const auto known = identities_.lower_bound({entry.inode, INT64_MIN});
    const bool may_be_known = known != identities_.end() && known->first.inode == entry.inode;
    if (policy.labels.any() || may_be_known || files_.contains(entry.path)) label_file(entry.path, policy.labels);
  }
  if (!entry.changed) return;
  for (Observer* observer : observers_) observer->written(entry.path, entry.type == DT_DIR);
}

// A file is what the policy says of any of its names.
void Workspace::found_link(const std::string& path, const PathPolicy& policy) {
  PathPolicy named = policy;
  named.read_only = policy.read_only || (policy.is_agent_setting && !is_claimed(path));
  const std::string target = tree_.resolve(path);
  if (!is_within(parent_path(target), tree_.root())) return;
  if (tree_.has_folder(target)) add_to(named, spec_.policy_for(path + "/*"));
  const std::string inside = target.substr(tree_.root().size() + 1);
  PathPolicy& known = linked_[inside];
  const bool is_new =
      named.labels.exceeds(known.labels) || named.hidden > known.hidden || named.read_only > known.read_only;
  add_to(known, named);
  if (is_new) look_again(inside);
  if (!known.labels.any() && !known.hidden && !known.read_only) linked_.erase(inside);
}

// `own` are the labels that go with this name. The file keeps any that it had under another.
void Workspace::label_file(const std::string& path, Labels own) {
  bool has_other_names = false;
  const std::optional<Identity> identity = identity_of(path, &has_other_names);
  if (!identity) return;
  const auto known = identities_.find(*identity);
  const Labels before = known != identities_.end() ? known->second : Labels();
  const Labels labels = Labels(own).add(before);
  if (!labels.any()) return;
  if (labels.exceeds(own)) unstored_[path] = stored_labels_[path].add(labels);
  if (has_other_names && labels.exceeds(before)) seek_other_names_ = true;
  identities_[*identity] = labels;
  File& file = files_[path];
  if (file.identity == *identity && file.labels == labels) return;
  const bool is_new_name = file.identity != *identity;
  const std::string folder = folder_of(path);
  const bool by_folder = labels.data > 0 && labels == file_labels_over(folder);
  file = {*identity, labels, by_folder ? folder : path};
  file.hides_links = by_folder && files_.size() > kMaxLinkWatches;
  if (file.hides_links) may_hide_links_ = true;
  if (labels.data > 0 && !file.hides_links) watch_->watch_links(path);
  for (Observer* observer : observers_) {
    if (is_new_name) observer->gone(path);  // another file may have had the name
    observer->labelled(file.watched_at, labels, !by_folder);
    if (is_new_name && has_other_names && before.any() && !watch_->is_scanning()) observer->linked(labels, path);
    if (has_missed_ && labels.exceeds(before)) observer->missed(labels, std::string(kOverflow));
  }
}

void Workspace::look_again(const std::string& path) {
  const PathPolicy policy = policy_of(path);
  if (!path.empty() && tree_.has(path)) protection_.cover(path, policy, is_claimed(path));
  if (tree_.has_folder(path)) return watch_->rescan(path, false);
  label_file(path, policy.labels);
}

void Workspace::before_events() { registry_->drain(spec_.folder); }

std::vector<std::shared_ptr<OutsideChanges>> Workspace::to_tell() {
  std::erase_if(told_, [](const auto& one) { return one.expired(); });
  return {told_.begin(), told_.end()};
}

void Workspace::note_written(const std::string& path, bool is_claimed) {
  if (is_claimed && busy_sandboxes() <= 1) return;
  for (const std::shared_ptr<OutsideChanges>& changes : to_tell()) {
    if (changes->written.size() >= OutsideChanges::kMaxWritten) changes->has_missed_some = true;
    if (!changes->has_missed_some) changes->written.insert(tree_.full(path));
  }
}

void Workspace::note_disarmed(const std::string& path) {
  const Strings held = just_set_aside(tree_, path);
  for (const std::shared_ptr<OutsideChanges>& changes : to_tell()) {
    if (changes->disarmed.size() >= OutsideChanges::kMaxWritten) continue;
    changes->disarmed.push_back(tree_.full(path));
    changes->set_aside.insert(changes->set_aside.end(), held.begin(), held.end());
  }
}

void Workspace::modified(const std::string& path) {
  const bool by_sandbox = is_claimed(path);
  if (!by_sandbox) protection_.written_by_owner(path);
  if (spec_.harmless.contains(path)) look_again(path);
  note_written(path, by_sandbox);
  for (Observer* observer : observers_) observer->written(path, false);
}

// A write through a map gives no event, but stamps the file with a time that no command can set back.
void Workspace::released(const std::string& path) {
  struct stat status{};
  if (!is_busy() || !tree_.look(path, status)) return;
  // Some file systems keep whole seconds, or pairs of them.
  const int64_t fraction = status.st_ctim.tv_nsec != 0 ? status.st_ctim.tv_nsec : 2 * kNanosPerSecond;
  const int64_t changed = stamps_maps_ ? status.st_ctim.tv_sec * kNanosPerSecond + fraction : INT64_MAX;
  for (Observer* observer : observers_) observer->changed_at(path, changed);
}

void Workspace::label_writes(const std::function<net::Task()>& make_waiter) {
  for (Observer* observer : std::set(observers_)) {
    if (observers_.contains(observer) && observer->has_labels()) observer->label_writes(make_waiter());
  }
}

void Workspace::vanished() {
  if (!may_hide_links_ || !is_busy()) return;
  if (!hidden_links_) {
    hidden_links_.emplace();
    for (const auto& [path, file] : files_) hidden_links_->add(file.hides_links ? file.labels : Labels());
    may_hide_links_ = hidden_links_->any();
  }
  for (Observer* observer : observers_) observer->linked(*hidden_links_, "");
}

void Workspace::removed(const std::string& path, bool moved) {
  const bool by_sandbox = is_claimed(path);
  protection_.removed(path, by_sandbox);
  // The labels of a file that is moved go with its inode. One that leaves a labelled folder is watched by nothing for a
  // moment, and an untrusted folder is not followed at all. So those count as read, and the mover labels them again.
  Labels loose = file_labels_over(folder_of(path));
  for (const std::string& name : keys_within(files_, path)) {
    const Identity identity = files_[name].identity;
    files_.erase(name);
    // Without a time of birth, the next file to get this inode would be taken for the same one.
    if (!moved && identity.born == 0) identities_.erase(identity);
  }
  // An editor saves a file by moving it aside and writing it anew.
  const bool may_be_saved = moved && !by_sandbox;
  for (const std::string& name : may_be_saved ? Strings() : keys_within(stored_labels_, path)) {
    if (stored_labels_[name].data == 0) loose.add(stored_labels_[name]);
    stored_labels_.erase(name);
    unstored_[name] = {};
  }
  for (Observer* observer : observers_) {
    observer->gone(path);
    observer->removed(path, moved ? loose : Labels());
  }
}

void Workspace::linked(const std::string& path) {
  const auto file = files_.find(path);
  if (file == files_.end()) return;
  for (Observer* observer : observers_) observer->linked(file->second.labels, path);
}

bool Workspace::wants_reads(const std::string& folder) {
  bool wanted = read_folders_.contains(folder);
  each_above(stored_labels_, folder, [&](const std::string&, Labels labels) { wanted = wanted || labels.data == 0; });
  return wanted;
}

void Workspace::watch_reads(const std::string& folder) {
  if (read_folders_.insert(folder).second) watch_->watch_reads(folder);
}

void Workspace::was_read(const std::string& path) {
  const Labels labels{0, std::max(file_labels_over(path).untrusted, labels_of(path).untrusted)};
  for (Observer* observer : observers_) observer->read_on_host(path, labels);
}

Labels Workspace::labels_of(const std::string& path) const {
  return files_.contains(path) ? files_.at(path).labels : Labels();
}

void Workspace::overflowed() {
  has_missed_ = true;
  for (const std::shared_ptr<OutsideChanges>& changes : to_tell()) changes->has_missed_some = true;
  protection_.forget_missing();
  Labels unread;
  for (const auto& [path, labels] : stored_labels_) {
    if (labels.data == 0 && (!files_.contains(path) || read_folders_.contains(folder_of(path)))) unread.add(labels);
  }
  for (Observer* observer : observers_) observer->missed(unread, std::string(kOverflow));
}

void Workspace::blinded() {
  for (Observer* observer : observers_) observer->blinded();
}

void Workspace::caught_up() {
  hidden_links_.reset();
  has_missed_ = false;
  if (std::exchange(seek_other_names_, false)) return watch_->rescan("", false);
  store_labels();
  for (Observer* observer : std::set(observers_)) {
    if (observers_.contains(observer)) observer->caught_up();
  }
}

void Workspace::add_labels(const FileLabels& more) {
  if (!more.empty() && !is_in_place()) return label_where_moved(more);
  FileLabels raised;
  for (const auto& [path, labels] : more) {
    if (labels.exceeds(file_labels_over(path)) && tree_.has(path))
      raised[path] = Labels(stored_labels_[path]).add(labels);
  }
  adopt(raised);
  for (const auto& [path, labels] : raised) unstored_[path] = labels;
  store_labels();
}

// Its sandboxes are being ended, and what they wrote last is under the folder's new name.
void Workspace::label_where_moved(FileLabels more) {
  const std::string folder = resolve_path(fmt::format("/proc/self/fd/{}", folder_.get()));
  std::erase_if(more, [&](const auto& entry) { return !exists(join_path(folder, entry.first)); });
  if (!more.empty()) supervisor_->for_folder(folder)->store_file_labels(std::move(more));
}

void Workspace::adopt(const FileLabels& changes) {
  for (const auto& [path, labels] : changes) {
    if (!labels.any()) {
      clear_labels(path);
    } else if (const auto known = stored_labels_.find(path);
               known == stored_labels_.end() || labels.exceeds(known->second)) {
      stored_labels_[path].add(labels);
      look_again(path);
    }
  }
}

void Workspace::clear_labels(const std::string& path) {
  if (stored_labels_.erase(path) == 0) return;
  Strings names = keys_within(files_, path);
  if (path.empty())
    std::ranges::transform(files_, std::back_inserter(names), [](const auto& file) { return file.first; });
  label_afresh(names);
}

void Workspace::set_harmless(const HarmlessFiles& files) {
  if (files == spec_.harmless) return;
  const HarmlessFiles before = std::exchange(spec_.harmless, files);
  for (const auto& [path, file] : files) {
    if (files_.contains(path) && labels_of(path).data > policy_of(path).labels.data) label_afresh({path});
  }
  for (const auto& [path, file] : before) look_again(path);
}

void Workspace::label_afresh(const Strings& names) {
  for (const std::string& name : names) {
    identities_.erase(files_[name].identity);
    for (Observer* observer : observers_)
      observer->labelled(files_[name].watched_at, {}, files_[name].watched_at == name);
    files_.erase(name);
  }
  for (const std::string& name : names) label_file(name, policy_of(name).labels);
}

void Workspace::empty(const std::string& path) {
  const PathPolicy policy = policy_of(path);
  if (!stored_labels_.contains(path) || file_labels_over(folder_of(path)).any() || policy.hidden || policy.read_only ||
      policy.is_agent_setting)
    return;
  const ActingAs caller(User::last_found(spec_.user));
  const Fd file = tree_.open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);
  if (!file || ::ftruncate(file.get(), 0) != 0) return;
  clear_labels(path);
  unstored_[path] = {};
}

Strings Workspace::changed_unseen() {
  // The owner's change may have its event by the second look.
  if (!protection_.changed().empty()) watch_->drain();
  Strings suspects;
  for (const std::string& path : protection_.changed()) {
    struct stat status{};
    const bool has_other_names = tree_.look(path, status) && status.st_nlink > 1;
    if (is_claimed(path) || registry_->may_be_written_unseen(join_path(spec_.folder, path)) ||
        (has_other_names && is_busy())) {
      suspects.push_back(path);
    } else {
      protection_.accept(path);
    }
  }
  return suspects;
}

FileLabels Workspace::labelled_paths() const {
  FileLabels labelled;
  for (const auto& [path, file] : files_) labelled[file.watched_at].add(file.labels);
  return labelled;
}

}  // namespace interlock::sandbox
