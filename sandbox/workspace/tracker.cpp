#include "sandbox/workspace/tracker.h"

namespace interlock::sandbox {
namespace {

// How long a written file may go unlabelled and uninspected, and how long a burst of writes is gathered into one
// record.
constexpr Millis kFlushDelay = 100;
// The same for one that is written through a memory map, which has to be looked for.
constexpr Millis kMapDelay = 500;
// In one record, and in a command's result.
constexpr size_t kMaxPlanted = 50;

Frame labels_frame(Message type, Strings fields, Labels labels, const Strings& more = {}) {
  fields.push_back(std::to_string(labels.data));
  fields.push_back(std::to_string(labels.untrusted));
  fields.insert(fields.end(), more.begin(), more.end());
  return Frame::of(type, 0, fields);
}

}  // namespace

Tracker::Tracker(net::Loop& loop, std::shared_ptr<Workspace> workspace,
                 const std::vector<std::shared_ptr<Workspace>>& extra_folders, std::shared_ptr<Supervisor> supervisor)
    : loop_(loop),
      workspace_(std::move(workspace)),
      supervisor_(std::move(supervisor)),
      flusher_(loop),
      map_seeker_(loop) {
  workspace_->add(*this);
  for (const std::shared_ptr<Workspace>& folder : extra_folders) extra_folders_.emplace_back(folder, *this);
}

Tracker::~Tracker() { workspace_->remove(*this); }

void Tracker::connect(Links links) {
  links_ = std::move(links);
  mount(workspace_->covers());
  for (ExtraFolder& folder : extra_folders_) folder.tell_covers();
  watch_all();
}

std::vector<Workspace*> Tracker::followed() const {
  std::vector<Workspace*> all = {workspace_.get()};
  for (const ExtraFolder& folder : extra_folders_) all.push_back(&folder.followed());
  return all;
}

void Tracker::watch_all() {
  unwatched_ = {};
  std::vector<std::pair<std::string, Labels>> paths;
  std::ranges::copy(workspace_->labelled_paths(), std::back_inserter(paths));
  std::ranges::stable_sort(paths, std::greater(), [](const auto& path) { return path.second.data; });
  for (const auto& [path, labels] : paths) labelled(path, labels, workspace_->is_labelled_file(path));
  for (ExtraFolder& folder : extra_folders_) folder.tell_labels();
}

void Tracker::when_current(net::Task task) {
  waiting_.push_back(std::move(task));
  release();
}

void Tracker::when_all_labelled(net::Task task) {
  workspace_->label_writes([this] { return hold(); });
  when_current(std::move(task));
}

void Tracker::label_writes(net::Task done) {
  const auto label = [self = shared_from_this(), done = std::move(done)] {
    // A file that gVisor let go of before the list was made has had its event by now.
    std::ignore = self->workspace_->catch_up();
    self->flush();
    done();
  };
  if (!links_) return loop_.post(label);
  // If that fails the sandbox has ended, and has let go of all its files.
  links_->machine->list_mappable([workspace = workspace_, label](const Result<Strings>& paths) {
    for (const std::string& path : paths.value_or(Strings())) workspace->released(path);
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

void Tracker::release() {
  const std::shared_ptr<Tracker> self = shared_from_this();
  if (waiting_.empty()) return;
  bool is_current = true;
  for (Workspace* folder : followed()) {
    const Result<bool> caught_up = folder->catch_up();
    if (!caught_up && links_) return Links(*links_).fail(caught_up.error().message);
    is_current = is_current && caught_up.value_or(true);
  }
  if (!is_current || pending_ > 0) return;
  for (const net::Task& task : std::exchange(waiting_, {})) task();
}

void Tracker::caught_up() {
  if (links_ && !workspace_->is_in_place()) return Links(*links_).fail("its workspace was moved or deleted");
  release();
}

Reply<void> Tracker::pending(const net::Task& then) {
  ++pending_;
  return [self = shared_from_this(), then](const Result<void>& result) {
    --self->pending_;
    if (!result && self->links_) Links(*self->links_).fail(result.error().message);
    if (result && then) then();
    self->release();
  };
}

net::Task Tracker::hold() {
  return [done = pending(nullptr)] { done({}); };
}

void Tracker::labelled(const std::string& path, Labels labels, bool is_file) {
  if (!links_) return;
  if (!labels.any()) {
    size_t erased = 0;
    for (Watches& watches : watched_) erased += watches.own.erase(path) + watches.by_name.erase(path);
    if (erased > 0) links_->send(Frame::of(Message::unwatch, 0, {path}));
    return;
  }
  auto& [own, by_name, folders] = watched_[labels.data > 0 ? 1 : 0];
  const std::string folder = folder_of(path);
  const bool has_room = own.size() + folders.size() < 2 * kMaxWatches;
  const bool goes_by_name = is_file && !own.contains(path) && (own.size() >= kMaxWatches || by_name.contains(path));
  if (goes_by_name && (has_room || folders.contains(folder))) {
    if (std::exchange(by_name[path], labels) == labels) return;
    links_->send(labels_frame(Message::watch_name, {path}, labels, {folders.insert(folder).second ? "1" : "0"}));
  } else if (has_room || own.contains(path)) {
    if (std::exchange(own[path], labels) != labels) links_->send(labels_frame(Message::watch, {path}, labels));
  } else if (labels.exceeds(unwatched_)) {
    unwatched_.add(labels);
    exposed("", unwatched_);
  }
}

// init's own watch stays, since it follows a file or folder that is moved. A name is free for another file.
void Tracker::gone(const std::string& path) {
  for (auto& [own, by_name, folders] : watched_) {
    if (links_ && by_name.contains(path)) links_->send(Frame::of(Message::unwatch_name, 0, {path}));
    erase_within(own, path);
    erase_within(by_name, path);
    erase_within(folders, path);
  }
}

void Tracker::covered(const Cover& cover) { mount({cover}); }

void Tracker::mount(const std::vector<Cover>& covers) {
  if (!links_ || covers.empty()) return;
  const Reply<void> done = pending(nullptr);
  covers_ += covers.size();
  if (covers_ <= kMaxCovers) return links_->machine->cover(covers, done);
  loop_.post([done] {
    done(unavailable("more than {} paths are hidden or read-only; name their folders instead", kMaxCovers));
  });
}

void Tracker::written(const std::string& path, bool is_new_folder) {
  if (!is_busy()) return;
  writes_.write(path, is_new_folder);
  if (!is_new_folder) uninspected_.insert(path);
  flush_soon();
}

void Tracker::changed_at(const std::string& path, int64_t time) {
  if (!writes_.write_at(path, time)) return;
  uninspected_.insert(path);
  flush_soon();
}

void Tracker::exposed(const std::string& path, Labels labels) {
  if (!is_busy()) return;
  if (path.empty() && labels == workspace_->spec().worst) writes_.write_anywhere();
  const std::optional<std::string> told = exposed_.note(path, labels);
  if (!told) return;
  // A file that is only assumed to be untrusted would otherwise pass that on to all that is ever written here.
  take_in(path.empty() ? Labels{labels.data, 0} : labels);
  supervisor_->opened(*told, labels, "", pending(nullptr));
}

void Tracker::read_on_host(const std::string& path, Labels labels) {
  // With only background jobs running, the reader is more likely an editor, whose saves must not be labelled for it.
  if (!foreground_.empty()) return exposed(path, labels);
  if (!is_busy()) return;
  if (const std::optional<std::string> told = exposed_.note(path, labels))
    supervisor_->opened(*told, labels, "", pending(nullptr));
}

void Tracker::opened(const std::string& path, Labels labels, const net::Task& noted) {
  writes_.take_in(labels);
  flush_soon();
  supervisor_->opened(path, labels, "", pending(noted));
}

void Tracker::take_in(Labels labels) {
  if (!labels.any()) return;
  writes_.take_in(labels);
  if (links_) links_->send(labels_frame(Message::take_in, {}, labels));
  flush_soon();
}

void Tracker::begin(uint32_t id, const Command& command, const net::Task& start) {
  workspace_->set_supervisor(supervisor_);
  // With something else running, the file could be filled again before the command opens it.
  if (!is_busy() && !command.overwrites.empty()) workspace_->empty(command.overwrites);
  for (const std::string& path : workspace_->changed_unseen()) uninspected_.insert(path);
  if (unwatched_.any()) watch_all();  // there may be room by now
  writes_.begin(id, file_clock());
  foreground_[id] = command;
  exposed_ = {};
  start();
  take_in(command.labels);
  if (unwatched_.any()) exposed("", unwatched_);
  if (workspace_->is_blind()) exposed("", workspace_->spec().worst);
  for (ExtraFolder& folder : extra_folders_) folder.tell_if_blind();
}

void Tracker::finish(uint32_t id, bool leaves_processes, const Finished& done) {
  const net::Task close = [this, id, leaves_processes, done] { close_command(id, leaves_processes, done); };
  when_current([this, close] {
    if (!has_labels() || !links_) return close();
    label_writes(hold());
    when_current(close);
  });
}

void Tracker::close_command(uint32_t id, bool leaves_processes, const Finished& done) {
  flush();
  foreground_.erase(id);
  if (!leaves_processes) writes_.end(id);
  const bool has_changed = leaves_processes ? background_.insert(id).second : background_.erase(id) > 0;
  if (has_changed) supervisor_->has_background_jobs(!background_.empty());
  for (Workspace* folder : followed()) {
    if (!is_busy() && folder->is_blind()) folder->recover();
  }
  done(std::exchange(planted_, {}));
}

void Tracker::flush_soon() {
  if (!std::exchange(flush_due_, true)) flusher_.set(kFlushDelay, [this] { flush(); });
}

void Tracker::flush() {
  flush_due_ = false;
  look_for_maps_soon();
  for (const std::string& path : workspace_->changed_unseen()) uninspected_.insert(path);
  std::vector<Planted> found;
  for (const std::string& path : std::exchange(uninspected_, {})) {
    const auto announces = [&](const auto& running) {
      const Command& command = running.second;
      return includes(command.announced, path) || (command.sets_up_git && contains("/" + path, "/.git/"));
    };
    std::optional<Planted> planted = workspace_->inspect(path, std::ranges::any_of(foreground_, announces));
    if (!planted || includes(planted_, *planted)) continue;
    if (planted_.size() < kMaxPlanted) planted_.push_back(*planted);
    found.push_back(std::move(*planted));
    if (found.size() == kMaxPlanted) supervisor_->planted(std::exchange(found, {}));
  }
  if (!found.empty()) supervisor_->planted(found);
  workspace_->set_supervisor(supervisor_);
  workspace_->add_labels(writes_.take_file_labels());
}

}  // namespace interlock::sandbox
