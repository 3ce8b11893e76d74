// What commands write: whose it is, its labels, and whether it would take effect on the host.
#include "base/os/diagnostics.h"
#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {
namespace {

// How long a written file may go unlabelled, and how long a burst of writes is gathered into one record.
constexpr Millis kFlushDelay = 100;
// The same for one that is written through a memory map, which has to be looked for.
constexpr Millis kMapDelay = 500;
// After the last program that a long command has written.
constexpr Millis kEvictDelay = kSecond;
constexpr Millis kEvictPatience = 3 * kSecond;
// In one record, and in a command's result.
constexpr size_t kMaxPlanted = 50;
constexpr size_t kMaxLocked = 5;

}  // namespace

bool Tracker::has_labels() const { return folders_.front().writes.has_labels(); }

Commands Tracker::writers_of(const std::string& path) const {
  return running_.size() > 1 ? openers_.writers(file_name(path)) : Commands();
}

// This is called from inside `drain`, so whatever may drain in turn is put off.
void Tracker::changing(const FileChange& change) {
  using enum FileChange::Kind;
  if (change.kind == settled) {
    settled_ = change.batch;
    return settler_.set(0, [this] { apply_settled(); });
  }
  if (change.slot >= folders_.size()) return;
  MountedFolder& folder = *std::next(folders_.begin(), change.slot);
  if (change.kind == full) findings_.filled_home = true;
  if (change.kind == locked && findings_.locked.size() < kMaxLocked)
    add_once(findings_.locked, folder.name_of(change.path));
  if (change.kind == full || change.kind == locked) return;
  // It may keep the file open, and write it while another command runs.
  if (running_.size() == 1 && (change.kind == write || change.kind == open_both))
    openers_.written_by(*running_.begin(), file_name(change.path));
  if (traces_ && !change.from.empty()) openers_.renamed(file_name(change.from), file_name(change.path));
  folder.changing(change);
}

void Tracker::when_settled(net::Task task) {
  drain();
  uint32_t batch = 0;
  for (const MountedFolder& folder : folders_) batch = std::max(batch, folder.claimed.latest_batch());
  if (batch == 0) return task();
  awaiting_batch_.emplace_back(batch, std::move(task));
  batch <= settled_ ? apply_settled() : machine_->settle();
}

void Tracker::apply_settled() {
  const std::shared_ptr<Tracker> self = shared_from_this();
  const uint32_t batch = settled_;
  // Whoever else follows these files must see their events while they are still claimed.
  const std::set<Workspace*>& all = workspace().registry().workspaces;
  for (Workspace* other : std::set(all)) {
    const auto overlaps = [&](const MountedFolder& own) {
      return own.claimed.latest_batch() != 0 && Registry::overlap(own.followed().spec().folder, other->spec().folder);
    };
    if (all.contains(other) && std::ranges::any_of(folders_, overlaps)) std::ignore = other->catch_up();
  }
  for (MountedFolder& folder : folders_) folder.settle(batch);
  inspect(false);
  // The files in a new folder are claimed until it has been scanned.
  when_current([this, batch] {
    for (MountedFolder& folder : folders_) folder.claimed.release(batch);
  });
  for (auto& [awaited, task] : std::exchange(awaiting_batch_, {})) {
    awaited <= batch ? task() : void(awaiting_batch_.emplace_back(awaited, std::move(task)));
  }
}

void Tracker::label_writes(net::Task done) {
  const auto label = [self = shared_from_this(), done = std::move(done)] {
    // A file that gVisor let go of before the list was made has had its event by now.
    for (MountedFolder& folder : self->folders_) std::ignore = folder.followed().catch_up();
    self->flush();
    done();
  };
  if (!links_) return loop_.post(label);
  // If that fails the sandbox has ended, and has let go of all its files.
  machine_->list_mappable([self = shared_from_this(), label](const Result<Strings>& paths) {
    // So that a write that was seen is not taken for one that was not.
    for (MountedFolder& folder : self->folders_) std::ignore = folder.followed().catch_up();
    for (const std::string& path : paths.value_or(Strings())) {
      const auto slot = static_cast<size_t>(number_in(path));
      if (slot < self->folders_.size())
        std::next(self->folders_.begin(), static_cast<int>(slot))->followed().released(path.substr(path.find('/') + 1));
    }
    label();
  });
}

void Tracker::look_for_maps_soon() {
  if (!links_ || !has_labels() || std::exchange(seeks_maps_, true)) return;
  map_seeker_.set(kMapDelay, [this] {
    label_writes([self = shared_from_this()] {
      self->seeks_maps_ = false;
      self->look_for_maps_soon();
    });
  });
}

void Tracker::note_program_written() {
  holds_programs_ = true;
  evictor_.set(kEvictDelay, [this] { release_programs([] {}); });
}

void Tracker::release_programs(net::Task done) {
  evictor_.cancel();
  if (!std::exchange(holds_programs_, false) || !links_) return done();
  awaiting_eviction_.push_back(std::move(done));
  links_->send(Frame::of(Message::evict, 0));
  // It is a convenience, so no result waits long for it.
  eviction_deadline_.set(kEvictPatience, [this] {
    for (const net::Task& task : std::exchange(awaiting_eviction_, {})) task();
  });
}

void Tracker::evicted() {
  if (awaiting_eviction_.empty()) return;
  const net::Task task = std::move(awaiting_eviction_.front());
  awaiting_eviction_.pop_front();
  task();
}

void Tracker::refresh_git_soon() {
  git_has_changed_ = true;
  flush_soon();
}

void Tracker::flush_soon() {
  if (!std::exchange(flush_due_, true)) flusher_.set(kFlushDelay, [this] { flush(); });
}

void Tracker::flush(bool is_last) {
  const std::shared_ptr<Tracker> self = shared_from_this();
  flush_due_ = false;
  look_for_maps_soon();
  if (git_has_changed_) refresh_git();
  for (MountedFolder& folder : folders_) {
    if (!folder.is_writable()) continue;
    for (const std::string& path : folder.followed().changed_unseen()) folder.uninspected.insert(path);
  }
  inspect(is_last && running_.size() <= 1);
  for (MountedFolder& folder : folders_) {
    if (!folder.is_writable()) continue;
    const WorkspaceSpec& spec = folder.followed().spec();
    FileLabels labels = folder.writes.take_file_labels();
    if (agent_) labels.merge(folder.transcripts_labelled(agent_->session_labels()));
    if (!labels.empty() || &folder == &folders_.front())
      folder.followed().set_supervisor(&folder == &folders_.front() ? supervisor_
                                                                    : supervisor_->for_folder(spec.folder));
    folder.followed().add_labels(labels);
  }
}

void Tracker::inspect(bool is_last) {
  for (MountedFolder& folder : folders_) {
    Protection::Suspects suspects;
    for (const std::string& path : std::exchange(folder.uninspected, {})) {
      const bool is_gits =
          contains("/" + path, "/.git/") || folder.followed().spec().kind == WorkspaceSpec::Kind::repository;
      const auto announces = [&](const auto& running) {
        return includes(running.second.announced, folder.name_of(path)) || (running.second.sets_up_git && is_gits);
      };
      suspects[path] = std::ranges::any_of(foreground_, announces);
    }
    Protection& protection = folder.followed().protection();
    report(folder, protection.inspect(suspects));
    if (const Strings added = protection.take_added_remotes(); !added.empty()) supervisor_->remotes_added(added);
    if (!protection.has_suspects()) continue;
    ++inspections_;
    protection.inspect_settings(is_last && folder.followed().busy_sandboxes() <= 1,
                                [self = shared_from_this(), this, &folder](std::vector<Planted> found) {
                                  report(folder, std::move(found));
                                  if (folder.followed().protection().has_suspects()) flush_soon();
                                  if (--inspections_ > 0) return;
                                  for (const net::Task& task : std::exchange(awaiting_inspections_, {})) task();
                                });
  }
}

void Tracker::report(const MountedFolder& folder, std::vector<Planted> found) {
  // The command's result goes to the agent, which need not pass it on.
  if (const auto count = std::ranges::count(found, true, &Planted::disarmed); count > 0) {
    diagnose(
        Severity::warning, "disarmed",
        fmt::format(
            "{} of the files that a command wrote would have taken effect outside the sandbox, and had to be disarmed; "
            "`interlock audit query --kind planted --payloads` names them",
            count));
  }
  std::vector<Planted> news;
  for (Planted& planted : found) {
    planted.path = folder.name_of(planted.path);
    const bool is_listed = includes(findings_.planted, planted);
    if (is_listed && !planted.disarmed) continue;
    if (!is_listed && findings_.planted.size() < kMaxPlanted) findings_.planted.push_back(planted);
    news.push_back(std::move(planted));
    if (news.size() == kMaxPlanted) supervisor_->planted(std::exchange(news, {}));
  }
  if (!news.empty()) supervisor_->planted(news);
}

}  // namespace interlock::sandbox
