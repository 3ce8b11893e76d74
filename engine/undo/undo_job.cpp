#include "engine/undo/undo_job.h"

#include <fcntl.h>

#include "engine/commands/workspace.h"
#include "engine/shadow/written.h"
#include "sandbox/undo/restore.h"

namespace interlock::engine {
namespace {

// In an answer, of each kind.
constexpr size_t kMostPathsAnswered = 50'000;
// Files are stamped from a clock that is a little behind the log's.
constexpr Millis kClockSlack = kSecond;

}  // namespace

Step UndoJob::on_loop(void (UndoJob::*step)(const Reply<void>&)) { return std::bind_front(step, shared_from_this()); }

Step UndoJob::on_worker(Result<void> (UndoJob::*step)()) {
  return [self = shared_from_this(), step](const Reply<void>& done) {
    self->services_.shadows.workers().run<void>(std::bind_front(step, self), done);
  };
}

// It waits for the outcome however long that takes, so the journal is done with this job when the next step begins.
Step UndoJob::on_journal(Result<void> (UndoJob::*step)(Store&)) {
  return [self = shared_from_this(), step](const Reply<void>& done) {
    self->services_.journal.commit_or_not<void>([job = self.get(), step](Store& store) { return (job->*step)(store); },
                                                [self, done](const Result<void>& result) { done(result); });
  };
}

void UndoJob::run(const Reply<Json>& reply) {
  if (const Result<void> admitted = admit(); !admitted) return reply(Failure(admitted.error()));
  const Reply<Json> answer = [self = shared_from_this(), reply](Result<Json> result) {
    self->lock_.reset();
    self->pack_.reset();
    self->roots_ = {};
    self->folders_ = {};
    reply(std::move(result));
  };
  const auto decide = [self = shared_from_this(), answer] {
    self->order_.is_dry_run || self->plan_.actions.empty() ? answer(self->view()) : self->act(answer);
  };
  run_steps({on_journal(&UndoJob::check_record), on_worker(&UndoJob::find_user), on_loop(&UndoJob::find_folders),
             on_worker(&UndoJob::make_plan)},
            then(answer, decide));
}

void UndoJob::act(const Reply<Json>& reply) {
  const auto conclude = [self = shared_from_this(), reply] {
    self->services_.pool.relabel(self->labels_);
    self->carried_out_ ? reply(self->view()) : reply(Failure(self->carried_out_.error()));
  };
  run_steps({on_loop(&UndoJob::end_sandbox), on_worker(&UndoJob::plan_again), on_journal(&UndoJob::record_undo),
             on_loop(&UndoJob::open_pack), on_worker(&UndoJob::carry_out), on_journal(&UndoJob::record_undone)},
            then(reply, conclude));
}

Result<void> UndoJob::admit() {
  const Session& session = changed_->session;
  const std::optional<shadow::PackHeader>& header = changed_->history.header();
  if (!header) {
    const Strings gaps = changed_->history.gaps(0);
    return invalid(
        "nothing is kept of the session {}. {}", session.caller.session,
        gaps.empty() ? "It changed no file in a sandbox, or its changes have expired or were erased." : gaps.back());
  }
  const std::optional<uid_t> user = order_.query.who.user();
  if (user != header->user && user != 0U && !(header->is_storage && changed_->by.may("administer"))) {
    return header->is_storage
               ? invalid("undoing in an agent's storage needs the role administer")
               : invalid("these files are user {}'s, and only that user or root can undo them", header->user);
  }
  if (!services_.running.in_session(session.id).empty())
    return invalid("a command of the session {} is still running; end it, and undo again", session.caller.session);
  ends_jobs_ = services_.pool.is_busy(session.id);
  if (order_.is_dry_run) return {};
  lock_ = services_.shadows.lock_for_undo(session.id);
  if (!lock_) return invalid("the session {} is being undone already", session.caller.session);
  return {};
}

Result<void> UndoJob::check_record(Store& store) {
  if (order_.to >= store.log.size())
    return invalid("there is no record {}; `interlock changes` gives each command's", order_.to);
  if (!order_.is_dry_run) return {};
  const Caller& whose = changed_->session.caller;
  TRY(store.log.append(record::Access{
      .by = changed_->by.name, .purpose = "changes", .of_agent = whose.agent, .of_session = whose.session}));
  return {};
}

Result<void> UndoJob::find_user() {
  const Caller& caller = changed_->session.caller;
  const uid_t user = changed_->history.header()->user;
  TRY_SET(user_, User::find(user, caller.is_named() && user == caller.user));
  return {};
}

void UndoJob::find_folders(const Reply<void>& done) {
  const auto take = [self = shared_from_this(), this, done](const UnlockedStorage& storage) {
    const Session& session = changed_->session;
    const Context context = services_.state.context_for(session.caller).value_or(services_.state.context);
    folders_ = folders_of(context, session, user_, storage);
    const auto is_protected =
        [policy_for = workspace_spec(context, session.caller, folders_).policy_for](const std::string& path) {
          const sandbox::PathPolicy policy = policy_for(path);
          return policy.read_only || policy.is_agent_setting;
        };
    wanted_ = {order_.to, changed_->absolute(order_.query), is_protected};
    done({});
  };
  changed_->history.header()->is_storage ? services_.storages.unlock(changed_->session.caller, then(done, take))
                                         : take(nullptr);
}

Result<void> UndoJob::make_plan() {
  const ActingAs owner(user_);
  for (const std::string& folder : changed_->history.header()->folders) {
    Fd opened = folders_.storage ? Fd(::fcntl(folders_.storage->folder.get(), F_DUPFD_CLOEXEC, 0))
                                 : open_without_links(folder, O_PATH | O_DIRECTORY);
    if (!opened)
      return unavailable("{}; put that folder back, and undo again", system_failure("open", folder).value().message);
    roots_.add(folder, std::move(opened));
  }
  TRY_SET(plan_, sandbox::undo::make_plan(changed_->history, roots_, changed_->keys.content, wanted_));
  if (!order_.plan.empty() && order_.plan != digest())
    return invalid("the files have changed since the plan was shown, so nothing was undone; undo again");
  return {};
}

// Its background jobs could write meanwhile, and gVisor holds files open that are about to be replaced.
void UndoJob::end_sandbox(const Reply<void>& done) {
  services_.pool.end(changed_->session.id, "the session's changes were undone", [done] { done({}); });
}

Result<void> UndoJob::plan_again() {
  changed_->history = load_history(home_, changed_->session.id, changed_->keys);
  if (!changed_->history.header()) return unavailable("the session's changes have just expired or been erased");
  return make_plan();
}

// A file has its labels before it is there.
Result<void> UndoJob::record_undo(Store& store) {
  TRY_SET(const Session session, store.sessions.get(changed_->session.id));
  if (session.key != changed_->session.key) return unavailable("the session has just been erased");
  const shadow::Summary planned = summary();
  TRY_SET(record_, store.append(session, record::Undo{{}, changed_->by.name, std::ssize(planned.files), order_.to},
                                Json().set("written", written_list(planned))));
  std::set<std::string> paths;
  for (const auto& [path, action] : plan_.actions) {
    if (action.target.is_absent()) continue;
    for (std::string above = path; !roots_.root_of(above).empty() && paths.insert(folders_.host_path(above)).second;)
      above = parent_path(above);
  }
  const Millis since = changed_->history.steps().front().time / 1'000'000 - kClockSlack;
  TRY_SET(labels_, store.file_labels.lost_since(paths, since));
  return record_file_labels(store, session, labels_);
}

// From here on a failure is recorded too, and told afterwards.
void UndoJob::open_pack(const Reply<void>& done) {
  services_.pool.relabel(labels_);
  const std::shared_ptr<sandbox::ShadowStore> store = services_.shadows.for_session(changed_->session.id);
  const auto take = [self = shared_from_this(), this, store,
                     done](const Result<std::shared_ptr<sandbox::OpenPack>>& pack) {
    if (pack) {
      pack_ = *pack;
      room_ = store->room_for(*pack_);
    } else {
      carried_out_ = unavailable("nothing was undone: {}", pack.error().message);
      plan_.actions.clear();
    }
    done({});
  };
  store->open_pack(record_, *changed_->history.header(), take);
}

Result<void> UndoJob::carry_out() {
  if (!pack_) return {};
  carried_out_ = make_durable(*pack_);
  shadow::PackWriter pack(Fd(::fcntl(pack_->file.get(), F_DUPFD_CLOEXEC, 0)), pack_->keys.content, record_);
  pack.set_room(room_);
  if (carried_out_) {
    const ActingAs owner(user_);
    carried_out_ = sandbox::undo::carry_out(plan_, changed_->history, roots_, pack, record_);
  }
  if (carried_out_) return {};
  plan_.actions.clear();
  discard_unused_pack(*pack_);
  return {};
}

Result<void> UndoJob::record_undone(Store& store) {
  TRY_SET(const Session session, store.sessions.get(changed_->session.id));
  Json payload = Json().set("conflicts", conflicts_view());
  if (!carried_out_) payload.set("problem", carried_out_.error().message);
  TRY(store.append(session, record::Undone{{}, record_, std::ssize(summary().files), std::ssize(plan_.conflicts)},
                   payload));
  // Removing what had a restored file's name has cleared that name's labels.
  return store.file_labels.apply(labels_);
}

shadow::Summary UndoJob::summary() const {
  shadow::Summary summary;
  for (const auto& [path, action] : plan_.actions) {
    if (!plan_.is_implied(path)) summary.files.push_back({path, shadow::NetChange{&action.now, &action.target}.word()});
  }
  return summary;
}

std::string UndoJob::digest() const {
  std::string text;
  for (const auto& [path, action] : plan_.actions) text.append(action.word()).append(path).push_back('\0');
  return to_hex(sha256({text}));
}

Json UndoJob::conflicts_view() const {
  Json conflicts = Json::Array();
  for (const auto& [path, why] : plan_.conflicts) {
    if (conflicts.items().size() < kMostPathsAnswered)
      conflicts.push(Json::object({{"path", changed_->shown(path)}, {"why", why}}));
  }
  return conflicts;
}

Json UndoJob::view() const {
  Json actions = Json::Array();
  size_t count = 0;
  for (const auto& [path, action] : plan_.actions) {
    if (plan_.is_implied(path) || ++count > kMostPathsAnswered) continue;
    Json one = Json::object({{"path", changed_->shown(path)}, {"action", action.word()}});
    codec::put_if_set(one, "folder", action.target.is_absent() ? action.now.is_folder() : action.target.is_folder());
    actions.push(std::move(one));
  }
  Json view = changed_->view(order_.to)
                  .set("files", count)
                  .set("actions", std::move(actions))
                  .set("conflicts", conflicts_view());
  view.set("left_out",
           json_array(plan_.left_out, [this](const std::string& folder) { return changed_->shown(folder); }));
  codec::put_if_set(view, "record", record_, "ends_jobs", ends_jobs_, "plan", order_.is_dry_run ? digest() : "");
  return view;
}

}  // namespace interlock::engine
