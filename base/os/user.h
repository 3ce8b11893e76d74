#pragma once

#include <sys/types.h>

#include <vector>

#include "base/result.h"

namespace interlock {

// The ids that named agents are given, each as a user and as a group. systemd's "Users, Groups, UIDs and GIDs" lists
// both ranges as unused. The second is for a container that lacks the first.
struct UserRange {
  uid_t first = 0;
  uid_t count = 0;
  constexpr bool has(uid_t uid) const { return uid >= first && uid - first < count; }
};
constexpr UserRange kAgentUsers{1'900'000'000, 200'000'000};
constexpr UserRange kFewAgentUsers{60'706, 478};

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;  // the number, if the system has no entry
  std::string home;  // resolved. For this process's own user, $HOME if that is set
  std::vector<gid_t> groups;
  bool has_home = false;  // else `home` is made up

  // For a name to show, and for the home of the process's own user. It makes up what it cannot find.
  static User of(uid_t uid);
  // For whatever a verdict or a right hangs on. It fails if the name service does, is slow or knows no home, and no
  // failure is remembered. Only a named agent's number needs no home. It may wait, so it is not for a loop's thread.
  static Result<User> find(uid_t uid, bool is_agent = false);
  // What `find` gave last, without waiting. If that is nothing, a user with no home and no group's rights.
  static User last_found(uid_t uid);
};

// While it lives, this thread reaches only the files that `uid` could. It does nothing for the process's own user, and
// only root can become another. They do not nest.
class ActingAs {
 public:
  // As `User::find`, this may wait. If that fails, the groups are those that were found last.
  explicit ActingAs(uid_t uid);
  explicit ActingAs(const User& user);
  ~ActingAs();
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;

 private:
  void become(const User& user);

  bool acting_ = false;
  std::vector<gid_t> own_groups_;
};

}  // namespace interlock
