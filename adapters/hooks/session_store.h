// What a host says of a session once, and later events do not repeat: where it began, and that it is a fork. Each hook
// is a new process, so this is kept in a small file for each session. Labels are the daemon's, and are never kept here.
#pragma once

#include "adapters/hooks/event.h"
#include "base/os/files.h"

namespace interlock::hooks {

struct SessionState {
  std::string session;
  std::string workspace;
  bool needs_parent_labels = false;  // it carries on from a session whose labels it has yet to take
};

// A hook cannot withhold a result, and may be cut off at any point. So it makes this file first, and removes it once
// the daemon has seen the result. Its lock tells other hooks of the session that the result is not lost yet.
struct ResultMarker {
  std::string path;  // empty if none could be made
  Fd lock;
};

class SessionStore {
 public:
  // `home` is Interlock's.
  explicit SessionStore(const std::string& home);

  // That of the event's session, which is made at first sight.
  Result<SessionState> open(const Event& event) const;
  Result<void> save(const SessionState& state) const;
  // No host names a fork's parent. It is a session that the transcript mentions, or else any in the same project.
  Strings possible_parents(const SessionState& fork, const std::string& transcript) const;
  void forget_old() const;

  ResultMarker mark_result(const std::string& session) const;
  // The paths of the markers that no hook holds any more.
  Strings lost_results(const std::string& session) const;

  // The requests for the held parts of the call that `name` stands for. Saving none forgets them.
  Strings held_parts(const std::string& name) const;
  void save_held_parts(const std::string& name, const Strings& approvals) const;

 private:
  Result<void> write(const std::string& name, const Json& content) const;

  std::string markers_of(const std::string& session) const;

  std::string home_;
  std::string folder_;
};

// A short name for `text`. It is not proof against a chosen collision, so whoever uses it checks the text too.
std::string short_hash(std::string_view text);

}  // namespace interlock::hooks
