#include "engine/commands/recovery.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "engine/call/outcome.h"
#include "engine/call/own_remotes.h"
#include "engine/commands/launch.h"
#include "engine/shadow/packs.h"

namespace interlock::engine {
namespace {

// The labels of a file that was written this long before the last record were committed ahead of that record.
constexpr Millis kLabelLag = Journal::kDeadline + kSecond;
// The kernel stamps files from a clock that is a tick behind.
constexpr Millis kStampLag = 20;
// Past either, the workspace is labelled as a whole.
constexpr size_t kMostSurveyed = 500'000;
constexpr size_t kMostRelabelled = 20'000;

struct Survey {
  Strings changed;         // files, and new folders; "" for the whole workspace
  sandbox::Labels within;  // the highest that the policy gives any file there
};

// Goes by the time of change, which unlike that of modification no command can set.
Survey survey_workspace(const std::string& root, const sandbox::WorkspaceSpec& spec, Millis since) {
  const auto is_recent = [since](const statx_timestamp& time) {
    return time.tv_sec * kSecond + time.tv_nsec / 1'000'000 >= since;
  };
  Survey survey;
  size_t seen = 0;
  for (Strings folders = {""}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const std::string& name : list_folder(fmt::format("{}/{}", root, folder), kMostSurveyed + 1)) {
      if (++seen > kMostSurveyed || survey.changed.size() > kMostRelabelled) return {{""}, spec.worst};
      const std::string path = folder + name;
      struct statx status{};
      if (::statx(AT_FDCWD, PathOverlay::name_of(join_path(root, path)).c_str(), AT_SYMLINK_NOFOLLOW,
                  STATX_BASIC_STATS | STATX_BTIME, &status) != 0) {
        continue;
      }
      if (S_ISDIR(status.stx_mode)) {
        is_recent(status.stx_btime) ? survey.changed.push_back(path) : folders.push_back(path + "/");
      } else if (const sandbox::PathPolicy path_policy = spec.policy_for(path); !path_policy.hidden) {
        survey.within.add(path_policy.labels);
        if (S_ISREG(status.stx_mode) && is_recent(status.stx_ctime)) survey.changed.push_back(path);
      }
    }
  }
  return survey;
}

// If it cannot be unlocked, it has only its name, and no folder.
Result<UnlockedStorage> unlock_for_survey(Store& store, const Context& context, const AgentId& agent) {
  TRY_SET(const std::optional<StorageRow> row, store.storages.find(agent));
  if (!row || row->form == StorageRow::Form::doomed) return nullptr;
  StoragePlan plan{*row, std::nullopt, int64_t{context.policy->storage.size_mb_of(agent.agent)} << 20};
  const Result<SecretKey> key = store.log.key(row->key);
  if (row->form == StorageRow::Form::image && key) plan.key = *key;
  if (plan.key || row->form == StorageRow::Form::plain) {
    if (const auto open = open_storage(context.home, plan, false)) return UnlockedStorage(*open, &(*open)->storage);
  }
  return std::make_shared<const sandbox::Storage>(sandbox::Storage{.name = row->name});
}

// Those of the workspace, and of each repository in it that is new or whose settings have changed.
Result<void> disown_unseen_remotes(Store& store, const Session& session, const Folders& folders, const Survey& survey) {
  constexpr std::string_view kSettings = "/.git/config";
  Strings tops = {session.workspace};
  for (const std::string& path : survey.changed) {
    const std::string whole = join_path(session.workspace, path);
    if (whole.ends_with(kSettings)) tops.push_back(whole.substr(0, whole.size() - kSettings.size()));
    if (file_name(whole) == ".git") tops.push_back(parent_path(whole));
    if (exists(whole + "/.git")) tops.push_back(whole);
  }
  for (const std::string& top : tops) TRY(disown_remotes_in(store, session, top, folders.places.home));
  return {};
}

// What the command last opened may be unrecorded too, so it counts as having read all that it could.
Result<void> label_unseen_writes(Store& store, Context context, int64_t id, Millis since) {
  TRY_SET(const Session session, store.sessions.get(id));
  if (session.workspace.empty()) return {};
  context.policy = policy_of(store, context.policy, session.caller).value_or(context.policy);
  StorageAccess access;
  if (session.workspace == kOwnStorage) {
    TRY_SET(access.storage, unlock_for_survey(store, context, session.caller));
    if (!access.storage) return {};
  }
  // A user who cannot be looked up, or is gone, must not keep the daemon from starting.
  const Result<User> user = User::find(session.caller.connected_user(), session.caller.is_named());
  const Folders folders =
      folders_of(context, session, user.value_or(User::last_found(session.caller.connected_user())), access.storage);
  const sandbox::WorkspaceSpec spec = workspace_spec(context, session.caller, folders);
  const PathOverlay storage = folders.overlay();
  const Survey survey = access.storage && !access.storage->folder
                            ? Survey{{""}, spec.worst}
                            : survey_workspace(folders.places.workspace, spec, since - kStampLag);
  if (!access.storage) TRY(disown_unseen_remotes(store, session, folders, survey));
  sandbox::Labels labels = user ? survey.within : spec.worst;
  labels.add({session.labels.data.level, session.labels.untrusted.level});
  TRY_SET(const sandbox::FileLabels known, store.file_labels.within(folders.on_host));
  for (const auto& file : known) labels.add(file.second);
  sandbox::FileLabels file_labels;
  for (const std::string& path : survey.changed) {
    const std::string on_host = path.empty() ? folders.on_host : join_path(folders.on_host, path);
    TRY_SET(const sandbox::Labels own, store.file_labels.of(on_host));
    if (labels.exceeds(own)) file_labels[on_host] = labels;
  }
  return record_file_labels(store, session, file_labels);
}

shadow::Summary changed_since(Store& store, const Session& session, int64_t decision) {
  const Result<SecretKey> key = store.log.key(session.key);
  if (!key) return {};
  const shadow::History history = load_history(store.home, session.id, shadow::PackKeys::of(*key));
  const size_t first = history.first_step_from(decision);
  return first < history.steps().size() ? shadow::summarize(history, first, SIZE_MAX) : shadow::Summary();
}

}  // namespace

Result<std::optional<Millis>> time_of_crash(Store& store) {
  for (int64_t index = store.log.size() - 1;; --index) {
    TRY_SET(const record::Record last, store.log.read(index));
    if (last.is<record::Stop>() || last.is<record::Origin>()) return std::optional<Millis>();
    if (last.may_follow_a_stop()) continue;
    TRY_SET(const Millis time, clock_of(last));
    return std::optional(time);
  }
}

// A command that was running may have done all, some or none of its work.
Result<void> recover(Store& store, const Context& context, std::optional<Millis> crash) {
  std::map<int64_t, Millis> at_work;  // sessions, and since when
  TRY_SET(const std::vector<int64_t> background, store.background_jobs.take_all());
  for (const int64_t session : background) at_work[session] = 0;
  TRY_SET(const std::vector<CallState> interrupted, store.calls.running());
  for (const CallState& call : interrupted) {
    TRY_SET(const Session session, store.sessions.get(call.session));
    TRY(record_outcome(store, session, call, nullptr, {.changed = changed_since(store, session, call.decision)}));
    TRY_SET(const record::Record decision, store.log.read(call.decision));
    TRY_SET(const Millis began, clock_of(decision));
    Millis& since = at_work.try_emplace(call.session, began).first->second;
    since = std::min(since, began);
  }
  if (!crash) return {};
  for (const auto& [session, since] : at_work) {
    TRY(label_unseen_writes(store, context, session, std::max(since, *crash - kLabelLag)));
  }
  return {};
}

}  // namespace interlock::engine
