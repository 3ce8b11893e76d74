#include "sandbox/undo/restore.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "sandbox/tree/tree.h"

namespace interlock::sandbox::undo {
namespace {

using shadow::Note;

// Past this, syncing the whole file system is quicker.
constexpr size_t kMaxSyncedSingly = 100;

Failure changed_meanwhile() { return unavailable("{}", kChangedSince); }

class Restorer {
 public:
  Restorer(Plan& plan, const shadow::History& history, const shadow::Roots& roots, shadow::PackWriter& pack)
      : plan_(plan), history_(history), roots_(roots), pack_(pack) {}
  Restorer(const Restorer&) = delete;
  Restorer& operator=(const Restorer&) = delete;

  Result<void> run(int64_t record) {
    pack_.add({.kind = Note::Kind::undo, .record = record, .time = file_clock()});
    each(paths(), &Restorer::save);
    const Result<void> saved = pack_.is_full() ? unavailable(
                                                     "the shadow store or its disk is full, so nothing was undone; "
                                                     "free some space, or raise `size_mb` under [undo]")
                                               : pack_.sync();
    const Strings begun = paths();
    if (saved) {
      each({begun.rbegin(), begun.rend()}, &Restorer::remove);
      each(paths(), &Restorer::make);
    }
    set_folder_modes();
    TRY(Result<void>(saved));
    for (const std::string& path : begun) {
      if (!plan_.actions.contains(path)) pack_.add({Note::Kind::left, path, roots_.look(path)});
    }
    if (begun.size() > kMaxSyncedSingly) {
      for (const std::string& root : history_.header()->folders) ::syncfs(roots_.open(root, O_RDONLY).get());
    }
    pack_.add({Note::Kind::finished});
    return {};
  }

 private:
  Strings paths() const {
    Strings all;
    for (const auto& action : plan_.actions) all.push_back(action.first);
    return all;
  }

  void each(const Strings& paths, Result<void> (Restorer::*step)(const std::string&, Action&)) {
    for (const std::string& path : paths) {
      if (const Result<void> done = (this->*step)(path, plan_.actions.at(path)); !done)
        plan_.refuse(path, done.error().message);
    }
  }

  Result<void> set_mode(const std::string& path, uint32_t mode) const {
    const Fd file = roots_.open(path, O_PATH);
    if (!file || ::chmod(shadow::path_to(file).c_str(), mode) != 0) return system_failure("set", "its mode");
    return {};
  }

  // A command can leave a folder that even its owner may not write or search.
  void open_up(const std::string& folder) {
    if (roots_.root_of(folder).empty() || !opened_.insert(folder).second) return;
    if (roots_.root_of(folder) != folder) open_up(parent_path(folder));
    const shadow::FileState state = roots_.look(folder);
    if (state.is_folder() && (state.mode & S_IRWXU) != S_IRWXU && set_mode(folder, state.mode | S_IRWXU))
      folder_modes_.emplace(folder, state.mode);
  }

  Result<void> save(const std::string& path, Action& action) {
    open_up(parent_path(path));
    shadow::FileState now = roots_.look(path);
    if (!now.is_known()) return system_failure("look at", "it");
    const bool is_mode_only = action.word() == "mode" && has_same_stamp(now, action.now);
    const bool is_unreadable = now.is_file() && !is_mode_only && (now.mode & S_IRUSR) == 0;
    if (is_unreadable) std::ignore = set_mode(path, now.mode | S_IRUSR);
    const bool is_kept = is_mode_only || pack_.keep(roots_, path, now);
    if (is_unreadable) std::ignore = set_mode(path, now.mode);
    if (is_mode_only) now = action.now;
    if (!is_same(now, action.now)) return changed_meanwhile();
    if (!is_kept) return unavailable("no copy of it as it is now could be kept; raise `size_mb` under [undo]");
    action.now = std::move(now);
    pack_.add({Note::Kind::before, path, action.now});
    pack_.add({Note::Kind::left, path, action.target});
    return {};
  }

  Result<Fd> folder_of(const std::string& path) const {
    Fd folder = roots_.open(parent_path(path), O_PATH | O_DIRECTORY);
    if (!folder) return system_failure("open", "its folder");
    return folder;
  }

  // Anything else is replaced in one step.
  static bool is_removed_first(const Action& action) {
    return !action.now.is_absent() &&
           (action.target.is_absent() || action.now.is_folder() != action.target.is_folder());
  }

  Result<void> remove(const std::string& path, Action& action) {
    if (!is_removed_first(action)) return {};
    TRY_SET(const Fd folder, folder_of(path));
    if (action.now.is_folder()) {
      ::unlinkat(roots_.open(path, O_PATH | O_DIRECTORY).get(), std::string(kDraftName).c_str(), 0);
    } else if (!has_same_stamp(roots_.look(path), action.now)) {
      return changed_meanwhile();
    }
    if (::unlinkat(folder.get(), std::string(file_name(path)).c_str(), action.now.is_folder() ? AT_REMOVEDIR : 0) != 0)
      return system_failure("remove", "it");
    folder_modes_.erase(path);
    return {};
  }

  Result<void> make(const std::string& path, Action& action) {
    const shadow::FileState& target = action.target;
    if (target.is_absent()) return {};
    if (target.is_folder() && action.now.is_folder()) return folder_modes_[path] = target.mode, Result<void>();
    if (action.word() == "mode") return set_mode(path, target.mode);
    TRY_SET(const Fd folder, folder_of(path));
    const std::string name(file_name(path));
    if (target.is_folder()) {
      if (::mkdirat(folder.get(), name.c_str(), S_IRWXU) != 0) return system_failure("make", "it");
      give_owner(folder, name, action);
      return folder_modes_[path] = target.mode, Result<void>();
    }
    const std::string draft(kDraftName);
    ::unlinkat(folder.get(), draft.c_str(), 0);
    Result<void> made = write_draft(folder, draft, action);
    if (made && !has_same_stamp(roots_.look(path), is_removed_first(action) ? shadow::FileState::none() : action.now))
      made = changed_meanwhile();
    if (made && ::renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) != 0)
      made = system_failure("replace", "it");
    if (!made) ::unlinkat(folder.get(), draft.c_str(), 0);
    return made;
  }

  Result<void> write_draft(const Fd& folder, const std::string& draft, const Action& action) const {
    const shadow::FileState& target = action.target;
    if (!target.is_file()) {
      if (::symlinkat(target.target.c_str(), folder.get(), draft.c_str()) != 0) return system_failure("make", "it");
      return give_owner(folder, draft, action), Result<void>();
    }
    const Fd file(::openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file) return system_failure("make", "it");
    TRY(history_.read(target, [&](std::string_view bytes) -> Result<void> {
      if (!write_all(file.get(), bytes)) return system_failure("write", "it");
      return {};
    }));
    give_owner(file, "", action);
    // A file that was only deleted gets its time back. Any other must be newer than what was built from it meanwhile.
    const std::array<timespec, 2> times = {
        {{0, UTIME_OMIT}, {target.modified / kNanosPerSecond, target.modified % kNanosPerSecond}}};
    if (action.now.is_absent()) ::futimens(file.get(), times.data());
    if (::fchmod(file.get(), target.mode) != 0 ||
        (plan_.actions.size() <= kMaxSyncedSingly && ::fsync(file.get()) != 0))
      return system_failure("write", "it");
    return {};
  }

  // Only root's sandbox sees real owners. Another user can at most keep the group of the file that is replaced.
  void give_owner(const Fd& at, const std::string& name, const Action& action) const {
    const bool is_root = history_.header()->user == 0;
    if (!is_root && !action.now.is_file()) return;
    std::ignore = ::fchownat(at.get(), name.c_str(), is_root ? action.target.owner : static_cast<uid_t>(-1),
                             is_root ? action.target.group : action.now.group, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
  }

  void set_folder_modes() {
    for (auto one = folder_modes_.rbegin(); one != folder_modes_.rend(); ++one) {
      if (const Result<void> done = set_mode(one->first, one->second); !done)
        plan_.refuse(one->first, done.error().message);
    }
  }

  Plan& plan_;
  const shadow::History& history_;
  const shadow::Roots& roots_;
  shadow::PackWriter& pack_;
  std::set<std::string> opened_;
  std::map<std::string, uint32_t> folder_modes_;  // to be given last
};

}  // namespace

Result<void> carry_out(Plan& plan, const shadow::History& history, const shadow::Roots& roots, shadow::PackWriter& pack,
                       int64_t record) {
  return Restorer(plan, history, roots, pack).run(record);
}

}  // namespace interlock::sandbox::undo
