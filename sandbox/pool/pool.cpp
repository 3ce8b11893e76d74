#include "sandbox/pool/pool.h"

#include <unistd.h>

#include "base/os/user.h"

namespace interlock::sandbox {
namespace {

using Kind = Outcome::Kind;

// Booting takes a core for a moment, so it is put off until the command that emptied the pool has had its start.
constexpr Millis kRefillDelay = 250;
// Still followed after their last sandbox has gone, so that the next session needs no scan. Of each kind.
constexpr size_t kSpareWorkspaces = 8;
// For each place in the usual pool.
constexpr size_t kPrewarmedKinds = 4;

bool is_pooled(const Sandbox& sandbox) { return !sandbox.tenant() && !sandbox.is_ending(); }

// The sandbox that has been idle longest gives way, unless one is ending already. Its session loses only its scratch
// files.
void evict_one(const std::list<std::shared_ptr<Sandbox>>& sandboxes) {
  if (std::ranges::any_of(sandboxes, &Sandbox::is_ending)) return;
  const auto rank = [](const auto& one) { return std::tuple(!one->is_idle(), !is_pooled(*one), one->last_used()); };
  if (Sandbox& oldest = **std::ranges::min_element(sandboxes, {}, rank); oldest.is_idle()) oldest.end({});
}

bool serves(const Workspace& workspace, const WorkspaceSpec& wanted) {
  const WorkspaceSpec& own = workspace.spec();
  return own.folder == wanted.folder && own.user == wanted.user && own.rules == wanted.rules &&
         own.kind == wanted.kind && own.mount_point == wanted.mount_point && workspace.is_in_place();
}

bool has_all(const Sandbox::Tenant& tenant, const std::vector<WorkspaceSpec>& wanted) {
  const auto has = [&](const WorkspaceSpec& spec) {
    return std::ranges::any_of(tenant.extra_folders, [&](const auto& own) { return serves(*own, spec); });
  };
  return std::ranges::all_of(tenant.extra_folders, &Workspace::is_in_place) && std::ranges::all_of(wanted, has);
}

}  // namespace

Pool::Pool(net::Loop& loop, Runner runner) : loop_(loop), runner_(std::move(runner)), filler_(loop) {
  std::ignore = User::find(::geteuid());  // for the pool, before the loop runs
}

void Pool::configure(BootSpec usual) {
  if (usual != usual_) prewarmed_.clear();
  usual_ = std::move(usual);
  pool_failed_ = false;
  for (const std::shared_ptr<Sandbox>& sandbox : sandboxes_) sandbox->reconsider();
  trim_pool();
}

void Pool::prewarm(const BootSpec& spec) {
  if (spec != usual_ && (prewarmed_.empty() || prewarmed_.front() != spec)) {
    prewarmed_.remove(spec);
    prewarmed_.push_front(spec);
    if (prewarmed_.size() > kPrewarmedKinds * usual_.settings.pool) prewarmed_.pop_back();
  }
  trim_pool();
}

void Pool::trim_pool() {
  for (const std::shared_ptr<Sandbox>& sandbox : sandboxes_) {
    if (is_pooled(*sandbox) && sandbox->spec() != usual_ && std::ranges::count(prewarmed_, sandbox->spec()) == 0)
      sandbox->end({});
  }
  filler_.set(kRefillDelay, [this] { fill_pool(); });
}

void Pool::run(Request request, std::shared_ptr<Run> run) {
  if (closing_) return run->finish(Outcome::of(Kind::stopped, "the daemon is shutting down"));
  queue_.push_back({std::move(request), std::move(run)});
  schedule();
}

Result<std::shared_ptr<Sandbox>> Pool::boot(const BootSpec& spec) {
  TRY_SET(std::shared_ptr<Sandbox> sandbox, Sandbox::boot(loop_, runner_, spec, [this] { schedule(); }));
  sandboxes_.push_back(sandbox);
  return sandbox;
}

std::vector<std::shared_ptr<Workspace>> Pool::open_workspaces() {
  std::vector<std::shared_ptr<Workspace>> all(workspaces_.begin(), workspaces_.end());
  in_storage_.remove_if([](const auto& one) { return one.expired(); });
  for (const std::weak_ptr<Workspace>& one : in_storage_) all.push_back(one.lock());
  return all;
}

Result<std::shared_ptr<Workspace>> Pool::workspace_for(const WorkspaceSpec& spec,
                                                       std::shared_ptr<Supervisor> supervisor) {
  for (const std::shared_ptr<Workspace>& known : open_workspaces()) {
    if (!serves(*known, spec)) continue;
    if (!known->catch_up() || !known->blindness().empty()) break;
    if (workspaces_.remove(known) > 0) workspaces_.push_front(known);
    return known;
  }
  std::map<WorkspaceSpec::Kind, size_t> spare;
  workspaces_.remove_if(
      [&](const auto& one) { return one.use_count() == 1 && ++spare[one->spec().kind] > kSpareWorkspaces; });
  TRY_SET(std::shared_ptr<Workspace> opened, Workspace::open(loop_, spec, registry_, std::move(supervisor)));
  spec.storage ? in_storage_.push_front(opened) : workspaces_.push_front(opened);
  return opened;
}

Result<bool> Pool::place(const Waiting& waiting) {
  const Request& request = waiting.request;
  if (const auto own = sessions_.find(request.session); own != sessions_.end() && !own->second->is_ending()) {
    Sandbox& sandbox = *own->second;
    // A sandbox keeps the limits and watches that it started with, so it may have to make way for a new one.
    if (sandbox.spec() == request.boot && serves(*sandbox.tenant()->workspace, request.workspace) &&
        has_all(*sandbox.tenant(), request.workspace.extra_folders)) {
      sandbox.run(waiting.run);
      return true;
    }
    if (sandbox.has_commands()) return false;
    sandbox.end({});
  }
  if (!make_room_in_share(request)) return false;
  const auto pooled = std::ranges::find_if(
      sandboxes_, [&](const auto& sandbox) { return is_pooled(*sandbox) && sandbox->spec() == request.boot; });
  if (pooled == sandboxes_.end() && !make_room()) return false;
  if (!registry_) registry_ = std::make_shared<Registry>(loop_, request.boot.home);
  TRY_SET(std::shared_ptr<Workspace> workspace, workspace_for(request.workspace, request.supervisor));
  std::vector<std::shared_ptr<Workspace>> extra_folders;
  for (const WorkspaceSpec& spec : request.workspace.extra_folders) {
    TRY_SET(std::shared_ptr<Workspace> folder, workspace_for(spec, request.supervisor->for_folder(spec.folder)));
    extra_folders.push_back(std::move(folder));
  }
  TRY_SET(const std::shared_ptr<Sandbox> sandbox, pooled != sandboxes_.end() ? *pooled : boot(request.boot));
  sandbox->assign({request.agent, request.supervisor, std::move(workspace), request.mount_point,
                   std::move(extra_folders), request.shadow_store});
  sandbox->run(waiting.run);
  sessions_[request.session] = sandbox;
  prewarm(request.boot);
  return true;
}

bool Pool::make_room() {
  if (std::ssize(sandboxes_) < usual_.settings.max) return true;
  evict_one(sandboxes_);
  return false;
}

// An agent that has its share takes from its own idle sandboxes, never from another's.
bool Pool::make_room_in_share(const Request& request) {
  std::list<std::shared_ptr<Sandbox>> own;
  for (const auto& [session, sandbox] : sessions_) {
    if (sandbox->tenant()->agent == request.agent && session != request.session) own.push_back(sandbox);
  }
  if (own.size() < request.share) return true;
  evict_one(own);
  return false;
}

void Pool::schedule() {
  for (const std::shared_ptr<Sandbox>& sandbox : sandboxes_) {
    if (sandbox->is_gone() || sandbox->was_ready()) pool_failed_ = !sandbox->was_ready();
  }
  sandboxes_.remove_if([](const auto& sandbox) { return sandbox->is_gone(); });
  std::erase_if(sessions_, [](const auto& entry) { return entry.second->is_gone(); });

  // The agent that has the fewest goes first, so that a flood does not get each place that comes free.
  std::map<std::string, int> held;
  for (const auto& entry : sessions_) ++held[entry.second->tenant()->agent];
  std::ranges::stable_sort(queue_, {}, [&](const Waiting& waiting) { return held[waiting.request.agent]; });
  for (Waiting& waiting : std::exchange(queue_, {})) {
    const Result<bool> placed = waiting.run->is_done() ? true : place(waiting);
    if (!placed) {
      waiting.run->finish(
          Outcome::of(Kind::failed, "the sandbox cannot start, so nothing ran: " + placed.error().message));
    } else if (!*placed) {
      queue_.push_back(std::move(waiting));
    }
  }
  for (auto& [sandbox, done] : std::exchange(awaited_, {})) {
    if (sandbox ? sandbox->is_gone() : sandboxes_.empty()) {
      done();
    } else {
      awaited_.emplace_back(std::move(sandbox), std::move(done));
    }
  }
}

// One at a time, so that filling the pool never takes both cores.
void Pool::fill_pool() {
  if (closing_ || pool_failed_ || std::ssize(sandboxes_) >= usual_.settings.max) return;
  const auto pooled = [this](const BootSpec& spec) {
    return std::ranges::count_if(sandboxes_,
                                 [&](const auto& sandbox) { return is_pooled(*sandbox) && sandbox->spec() == spec; });
  };
  const auto missing = std::ranges::find(prewarmed_, 0, pooled);
  if (missing == prewarmed_.end() && pooled(usual_) >= usual_.settings.pool) return;
  const bool booting = !std::ranges::all_of(sandboxes_, &Sandbox::was_ready);
  if (booting || boot(missing != prewarmed_.end() ? *missing : usual_))
    filler_.set(kRefillDelay, [this] { fill_pool(); });
}

void Pool::end(int64_t session, const std::string& why, net::Task done) {
  for (const Waiting& waiting : std::deque(queue_)) {
    if (waiting.request.session == session) waiting.run->finish(Outcome::of(Kind::stopped, why));
  }
  const auto own = sessions_.find(session);
  if (own == sessions_.end()) return done();
  awaited_.emplace_back(own->second, std::move(done));
  own->second->end(Outcome::of(Kind::stopped, why));
}

void Pool::end_agent(const std::string& agent, const std::string& why, net::Task done) {
  std::set<int64_t> sessions;
  for (const auto& [session, sandbox] : sessions_) {
    if (agent.empty() || sandbox->tenant()->agent == agent) sessions.insert(session);
  }
  for (const Waiting& waiting : queue_) {
    if (agent.empty() || waiting.request.agent == agent) sessions.insert(waiting.request.session);
  }
  const net::Task one_done = [left = std::make_shared<size_t>(sessions.size() + 1), done = std::move(done)] {
    if (--*left == 0) done();
  };
  for (const int64_t session : sessions) end(session, why, one_done);
  one_done();
}

void Pool::end_users_of(const Storage& storage, const std::string& why) {
  for (const Waiting& waiting : std::deque(queue_)) {
    if (waiting.request.workspace.storage.get() == &storage) waiting.run->finish(Outcome::of(Kind::stopped, why));
  }
  std::erase_if(queue_, [](const Waiting& waiting) { return waiting.run->is_done(); });
  for (const std::shared_ptr<Sandbox>& sandbox : sandboxes_) {
    if (sandbox->tenant() && sandbox->tenant()->workspace->spec().storage.get() == &storage)
      sandbox->end(Outcome::of(Kind::stopped, why));
  }
}

void Pool::end_all(const std::string& why, net::Task done) {
  closing_ = true;
  for (const Waiting& waiting : std::exchange(queue_, {})) waiting.run->finish(Outcome::of(Kind::stopped, why));
  for (const std::shared_ptr<Sandbox>& sandbox : sandboxes_) sandbox->end(Outcome::of(Kind::stopped, why));
  awaited_.emplace_back(nullptr, std::move(done));
  schedule();
}

bool Pool::is_busy(int64_t session) const {
  const auto own = sessions_.find(session);
  return own != sessions_.end() && !own->second->is_ending() && !own->second->is_idle();
}

void Pool::reconsider(int64_t session) {
  if (const auto own = sessions_.find(session); own != sessions_.end()) own->second->reconsider();
}

void Pool::forget_agent(const std::string& agent, uid_t user) {
  prewarmed_.remove_if([&](const BootSpec& spec) { return spec.user == user; });
  trim_pool();
  workspaces_.remove_if([&](const auto& one) { return one->spec().rules.starts_with(agent + " "); });
}

void Pool::reconsider_agent(const std::string& agent) {
  for (const auto& [session, sandbox] : sessions_) {
    if (sandbox->tenant()->agent == agent) sandbox->reconsider();
  }
}

void Pool::set_harmless(const std::string& agent, const std::string& folder, const HarmlessFiles& files) {
  for (const std::shared_ptr<Workspace>& workspace : open_workspaces()) {
    const WorkspaceSpec& spec = workspace->spec();
    const bool is_meant = spec.kind == WorkspaceSpec::Kind::workspace && (folder.empty() || spec.folder == folder);
    if (is_meant && spec.rules.starts_with(agent + " ") && workspace->is_in_place()) workspace->set_harmless(files);
  }
}

void Pool::relabel(const FileLabels& changes, const std::string& source) {
  const std::vector<std::shared_ptr<Workspace>> all = open_workspaces();
  for (const std::shared_ptr<Workspace>& workspace : all) {
    if (!workspace->is_in_place()) continue;
    const std::string& folder = workspace->spec().folder;
    const auto is_here = [&](const auto& other) { return other->spec().folder == source; };
    const bool is_source = folder == source && std::ranges::count_if(all, is_here) == 1;
    FileLabels inside;
    for (const auto& [path, labels] : is_source ? FileLabels() : changes) {
      // Each workspace sees a removal for itself, and word of one may come after the file is labelled again.
      if (is_within(path, folder) && (source.empty() || labels.any()))
        inside[path.substr(std::min(folder.size() + 1, path.size()))] = labels;
    }
    workspace->adopt(inside);
  }
}

}  // namespace interlock::sandbox
