#include "adapters/hooks/session_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "adapters/agent_token.h"
#include "base/os/process.h"
#include "base/text/path.h"
#include "base/time/time.h"

namespace interlock::hooks {
namespace {

constexpr int kStateVersion = 1;
constexpr size_t kMaxStateBytes = 16 << 10;
constexpr size_t kMaxSessions = 100'000;
constexpr size_t kMaxTranscriptBytes = 256 << 20;
constexpr Millis kStateLifetime = 30 * kDay;

Json read_stored(const std::string& path) {
  const Json stored = Json::parse(read_file(path, kMaxStateBytes).value_or("")).value_or(Json());
  return stored["v"] == Json(kStateVersion) ? stored : Json();
}

std::string held_name(const std::string& call) { return "held-" + short_hash(call); }

std::optional<SessionState> read_state(const std::string& path) {
  const Json stored = read_stored(path);
  if (!stored["session"].is_string()) return {};
  return SessionState{stored["session"].string(), stored["workspace"].string(), stored["owes_labels"].boolean()};
}

bool is_whole_home(const std::string& folder) {
  return folder == "/" || is_within(environment_variable("HOME"), folder);
}

// The shell's folder drifts, so the project's root is taken from the host where it gives one.
std::string root_of(const Event& event) {
  std::string cwd = normal_path(event.cwd);
  Strings roots = event.roots;
  // Gemini and Copilot set this one too.
  roots.push_back(environment_variable("CLAUDE_PROJECT_DIR"));
  for (const std::string& root : roots) {
    if (root.starts_with('/') && is_within(cwd, normal_path(root))) return normal_path(root);
  }
  return cwd;
}

// Git needs the whole of a repository. A named agent may have been granted only a part of it.
std::string project_around(const std::string& folder) {
  const bool is_named = !adapters::agent_token().value_or("?").empty();
  for (std::string top = folder; !is_named && !is_whole_home(top); top = parent_path(top)) {
    struct stat status{};
    if (::lstat(join_path(top, ".git").c_str(), &status) == 0) return status.st_uid == ::geteuid() ? top : folder;
  }
  return folder;
}

// A home folder is no workspace. An agent that was started there gets the first repository that it works in, and not
// just any folder that it enters: the rules ask less about a workspace.
std::string repository_around(const std::string& cwd, const std::string& home) {
  for (std::string folder = normal_path(cwd); is_within(folder, home) && !is_whole_home(folder);
       folder = parent_path(folder)) {
    if (!contains(folder.substr(home.size()), "/.") && exists(folder + "/.git")) return folder;
  }
  return home;
}

}  // namespace

// Under a system daemon, the home is not this user's to write.
SessionStore::SessionStore(const std::string& home)
    : home_(home),
      folder_((::access(home.c_str(), W_OK) == 0 ? home : environment_variable("HOME") + "/.interlock") + "/hooks") {}

Result<SessionState> SessionStore::open(const Event& event) const {
  const std::string path = join_path(folder_, short_hash(event.session));
  std::optional<SessionState> stored = read_state(path);
  if (stored && stored->session != event.session) stored.reset();
  SessionState state = stored ? *stored : SessionState{event.session, project_around(root_of(event)), event.continues};
  if (is_whole_home(state.workspace)) state.workspace = repository_around(event.cwd, state.workspace);
  if (stored && event.kind == Event::Kind::prompt) ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  if (stored && stored->workspace == state.workspace) return state;
  // The daemon pins the workspace too, so only a fork's state is worth failing for.
  const Result<void> saved = save(state);
  if (!saved && state.needs_parent_labels) return Failure(saved.error());
  return state;
}

Result<void> SessionStore::save(const SessionState& state) const {
  return write(short_hash(state.session), Json::object({{"v", kStateVersion},
                                                        {"session", state.session},
                                                        {"workspace", state.workspace},
                                                        {"owes_labels", state.needs_parent_labels}}));
}

std::string SessionStore::markers_of(const std::string& session) const {
  return join_path(folder_, "results-" + short_hash(session));
}

ResultMarker SessionStore::mark_result(const std::string& session) const {
  if (session.empty() || !is_folder(home_) || !make_folders(markers_of(session))) return {};
  // It is locked before it is moved to where others look.
  std::string draft = folder_ + "/result-XXXXXX";
  Fd lock(::mkostemp(draft.data(), O_CLOEXEC));
  std::string path = join_path(markers_of(session), file_name(draft));
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0 || std::rename(draft.c_str(), path.c_str()) != 0) return {};
  return {std::move(path), std::move(lock)};
}

Strings SessionStore::lost_results(const std::string& session) const {
  Strings lost;
  for (const std::string& name : list_folder(markers_of(session), kMaxSessions)) {
    std::string path = join_path(markers_of(session), name);
    const Fd marker(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const bool is_held = marker && ::flock(marker.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // A hook that succeeds removes its marker before it lets go of the lock.
    if (!is_held && exists(path)) lost.push_back(std::move(path));
  }
  return lost;
}

Strings SessionStore::held_parts(const std::string& name) const {
  return read_stored(join_path(folder_, held_name(name)))["held"].strings();
}

void SessionStore::save_held_parts(const std::string& name, const Strings& approvals) const {
  // Without this a person may have to approve a part twice, which is nothing to block a call for.
  if (approvals.empty()) return (void)::unlink(join_path(folder_, held_name(name)).c_str());
  (void)write(held_name(name), Json::object({{"v", kStateVersion}, {"held", approvals}}));
}

Result<void> SessionStore::write(const std::string& name, const Json& content) const {
  const std::string path = join_path(folder_, name);
  const std::string draft = fmt::format("{}.{}", path, ::getpid());
  if (!is_folder(home_)) return unavailable("there is no {}; start the daemon with `interlock serve`", home_);
  TRY(make_folders(folder_));
  TRY(write_file(draft, content.dump()));
  if (std::rename(draft.c_str(), path.c_str()) != 0) return system_failure("write", path);
  return {};
}

Strings SessionStore::possible_parents(const SessionState& fork, const std::string& transcript) const {
  const std::string history = read_file(transcript, kMaxTranscriptBytes).value_or("");
  Strings mentioned;
  Strings nearby;
  // Only the host's own fields count: inside a message's text, the quotes would be escaped.
  Strings named;
  for (const std::string_view key : {R"(essionId":")", R"("forked_from_id":")"}) {
    for (size_t at = history.find(key); at != history.npos; at = history.find(key, at)) {
      at += key.size();
      add_once(named, history.substr(at, history.find('"', at) - at));
    }
  }
  for (const std::string& name : list_folder(folder_, kMaxSessions)) {
    const std::optional<SessionState> other = read_state(join_path(folder_, name));
    if (!other || other->session == fork.session) continue;
    if (includes(named, other->session) && !other->needs_parent_labels) mentioned.push_back(other->session);
    if (is_within(other->workspace, fork.workspace) || is_within(fork.workspace, other->workspace)) {
      nearby.push_back(other->session);
    }
  }
  return mentioned.empty() ? nearby : mentioned;
}

void SessionStore::forget_old() const {
  for (const std::string& name : list_folder(folder_, kMaxSessions)) {
    const std::string path = join_path(folder_, name);
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && status.st_mtime * kSecond < wall_clock() - kStateLifetime) {
      remove_tree(path);
    }
  }
}

// FNV-1a.
std::string short_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace interlock::hooks
