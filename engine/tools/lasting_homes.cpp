#include "engine/tools/lasting_homes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto/crypto.h"
#include "base/os/diagnostics.h"

namespace interlock::engine {
namespace {

constexpr Millis kUnusedHomeLasts = 30 * kDay;
constexpr size_t kNamesAtOnce = 10000;
constexpr std::string_view kDiscarded = "discarded";

std::string short_name(std::string_view text) { return to_hex(sha256({text})).substr(0, 32); }
std::string unused_name() { return to_hex(random_bytes(16)); }

std::string homes_in(const std::string& interlock_home) { return interlock_home + "/homes"; }
std::string homes_of(const std::string& top, const AgentId& agent) {
  return join_path(top, short_name(agent.agent_key()));
}

// Out of every user's reach, for a sweep to delete.
Result<void> move_to_discarded(const std::string& top, const std::string& folder) {
  const std::string discarded = join_path(top, kDiscarded);
  TRY(make_folders(discarded));
  if (::chmod(folder.c_str(), 0700) != 0 || ::rename(folder.c_str(), join_path(discarded, unused_name()).c_str()) != 0)
    return system_failure("discard", folder);
  return {};
}

Result<void> forget_labels(Store& store, const std::string& folder) {
  TRY_SET(sandbox::FileLabels labelled, store.file_labels.stored_within(folder));
  for (auto& entry : labelled) entry.second = {};
  return store.file_labels.apply(labelled);
}

// A user's sandbox passes through these to its own home, and can list none.
Result<void> make_passage(const std::string& folder) {
  if (::mkdir(folder.c_str(), 0700) != 0) return errno == EEXIST ? Result<void>() : system_failure("create", folder);
  if (::chmod(folder.c_str(), 0711) != 0) return system_failure("protect", folder);
  return {};
}

// Removes the files in `name`, and moves its folders up beside it. So no depth is too great, and no link is followed
// even if a command is still at work in there. Returns whether anything went.
bool flatten(const Fd& top, const std::string& name) {
  const auto open_folder = [](const Fd& above, const std::string& inner) {
    Fd folder(::openat(above.get(), inner.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    // Go makes the folders of its cache read-only.
    if (folder) ::chmod(fmt::format("/proc/self/fd/{}", folder.get()).c_str(), 0700);
    return folder;
  };
  const Fd folder = open_folder(top, name);
  if (!folder) return ::unlinkat(top.get(), name.c_str(), 0) == 0;
  bool any = false;
  for (const std::string& inner : list_folder(fmt::format("/proc/self/fd/{}", folder.get()), kNamesAtOnce)) {
    any |=
        ::unlinkat(folder.get(), inner.c_str(), 0) == 0 ||
        (open_folder(folder, inner) && ::renameat(folder.get(), inner.c_str(), top.get(), unused_name().c_str()) == 0);
  }
  return ::unlinkat(top.get(), name.c_str(), AT_REMOVEDIR) == 0 || any;
}

Result<void> empty_folder(const std::string& path, const std::atomic<bool>& gives_up) {
  const Fd top = open_without_links(path, O_PATH | O_DIRECTORY);
  for (bool any = true; any && !gives_up;) {
    any = false;
    for (const std::string& name : list_folder(path, kNamesAtOnce)) any |= !gives_up && flatten(top, name);
  }
  if (!list_folder(path, 1).empty()) return unavailable("not all of {} could be deleted", path);
  return {};
}

}  // namespace

LastingHomes::LastingHomes(net::Loop& loop, Journal& journal, const std::string& interlock_home)
    : journal_(journal), top_(homes_in(interlock_home)), expiry_(loop), workers_(loop) {
  expiry_.set(0, [this] { expire(); });
}

Result<std::string> LastingHomes::provide(const Caller& caller, const Folders& folders, const std::string& ending) {
  std::string folder =
      fmt::format("{}/{}-{}{}", homes_of(top_, caller), short_name(folders.on_host), folders.user, ending);
  // Its time of modification is when it was last used.
  struct stat status{};
  if (::utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) != 0 || ::lstat(folder.c_str(), &status) != 0 ||
      status.st_uid != folders.user || (status.st_mode & 0777) != 0700) {
    TRY(make_passage(top_));
    TRY(make_passage(homes_of(top_, caller)));
    TRY(make_folders(folder));
    if (::chmod(folder.c_str(), 0700) != 0 ||
        (folders.user != ::geteuid() && ::chown(folder.c_str(), folders.user, User::last_found(folders.user).gid) != 0))
      return system_failure("protect", folder);
  }
  return folder;
}

Result<std::string> LastingHomes::history_of(const std::string& name, const Caller& caller, const Folders& folders) {
  return provide(caller, folders, "-" + short_name(name));
}

Result<std::string> LastingHomes::add_to(sandbox::WorkspaceSpec& workspace, const Context& context,
                                         const Caller& caller, const Folders& folders) {
  const std::string& home = folders.places.home;
  const auto shows_home = [&](const sandbox::WorkspaceSpec& one) { return is_within(home, one.folder); };
  // A system's own users have homes such as /bin, which must not be covered.
  const bool is_system_folder = home == "/" || is_within(home, "/usr") || is_one_of(home, "/bin /dev /etc /sbin /tmp");
  if (context.policy->limits.cache_mb == 0 || folders.storage || is_system_folder || shows_home(workspace) ||
      std::ranges::any_of(workspace.extra_folders, shows_home)) {
    return "";
  }
  TRY_SET(std::string folder, provide(caller, folders, ""));
  // Nothing of the user's is in it, so only the labels of what was written there count.
  sandbox::WorkspaceSpec spec{folder, folders.user, caller.agent + " home",
                              [](const std::string&) { return sandbox::PathPolicy(); }, workspace.worst};
  spec.kind = sandbox::WorkspaceSpec::Kind::cache;
  spec.mount_point = home;
  workspace.extra_folders.push_back(std::move(spec));
  return folder;
}

Result<void> LastingHomes::set_aside(const std::string& folder) {
  if (!exists(folder)) return {};
  TRY(move_to_discarded(top_, folder));
  // If this fails, new files of the same names have labels that they need not have.
  journal_.commit<void>([folder](Store& store) { return forget_labels(store, folder); }, [](const Result<void>&) {});
  return {};
}

// One at a time, since two would move each other's folders.
void LastingHomes::sweep(const Reply<void>& done) {
  if (done) awaiting_sweep_.push_back(done);
  if (!in_sweep_.empty() || awaiting_sweep_.empty()) return;
  in_sweep_ = std::exchange(awaiting_sweep_, {});
  workers_.run<void>([this] { return empty_folder(join_path(top_, kDiscarded), is_closing_); },
                     [this](const Result<void>& swept) {
                       has_failed_ = !swept;
                       if (!swept) diagnose(Severity::error, "homes", swept.error().message);
                       for (const Reply<void>& reply : std::exchange(in_sweep_, {})) reply(swept);
                       sweep(nullptr);
                     });
}

void LastingHomes::discard(const std::string& folder) {
  if (const Result<void> moved = set_aside(folder); !moved) diagnose(Severity::error, "homes", moved.error().message);
  sweep([](const Result<void>&) {});
}

void LastingHomes::discard_all(const AgentId& agent, const Reply<void>& done) {
  const Result<void> moved = set_aside(homes_of(top_, agent));
  moved ? sweep(done) : done(moved);
}

void LastingHomes::expire() {
  expiry_.set(kHour, [this] { expire(); });
  has_failed_ = false;
  for (const std::string& agent : list_folder(top_, SIZE_MAX)) {
    const std::string above = join_path(top_, agent);
    for (const std::string& name : agent == kDiscarded ? Strings() : list_folder(above, SIZE_MAX)) {
      const std::string folder = join_path(above, name);
      struct stat status{};
      if (::lstat(folder.c_str(), &status) == 0 && wall_clock() - status.st_mtim.tv_sec * kSecond > kUnusedHomeLasts)
        discard(folder);
    }
  }
}

void LastingHomes::tidy() {
  if (in_sweep_.empty() && !has_failed_ && !list_folder(join_path(top_, kDiscarded), 1).empty())
    sweep([](const Result<void>&) {});
}

Result<void> discard_home_of(Store& store, const Session& session) {
  const std::string top = homes_in(store.home);
  const AgentId& whose = session.caller;
  for (const std::string& name : list_folder(homes_of(top, whose), SIZE_MAX)) {
    if (!name.starts_with(short_name(session.workspace))) continue;
    const std::string folder = join_path(homes_of(top, whose), name);
    TRY(move_to_discarded(top, folder));
    TRY(forget_labels(store, folder));
  }
  return {};
}

}  // namespace interlock::engine
