#include "base/os/user.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <mutex>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "base/os/files.h"

namespace interlock {
namespace {

using UserClock = std::chrono::steady_clock;

// Looking a user up reads files or asks a directory server, and one call of an agent's acts as its caller several
// times.
constexpr auto kAnswerLasts = std::chrono::seconds(1);
constexpr auto kLookUpPatience = std::chrono::seconds(3);

bool is_agent_user(uid_t uid) { return kAgentUsers.has(uid) || kFewAgentUsers.has(uid); }

const char* home_variable(uid_t uid) {
  const char* home = uid == ::geteuid() ? std::getenv("HOME") : nullptr;
  return home != nullptr && home[0] == '/' ? home : nullptr;
}

User unlisted_user(uid_t uid) {
  constexpr gid_t kNoGroup = 65534;
  return {uid, is_agent_user(uid) ? uid : kNoGroup, std::to_string(uid), "/nonexistent"};
}

// A directory server that is down may say "no such user" too, so the two are not told apart.
std::optional<User> listed_user(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  if (::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) return {};
  return User{uid, entry.pw_gid, entry.pw_name, entry.pw_dir, {}, entry.pw_dir[0] == '/'};
}

User with_resolved_home(User user) {
  const char* own = home_variable(user.uid);
  user.home = resolve_path(own != nullptr ? own : user.home);
  user.has_home = user.has_home || own != nullptr;
  return user;
}

User look_up_user(uid_t uid) {
  User user = with_resolved_home(listed_user(uid).value_or(unlisted_user(uid)));
  if (uid == ::geteuid()) return user;  // nothing needs its groups
  for (int count = 64; user.groups.empty(); count *= 2) {
    user.groups.resize(count);
    int found = count;
    user.groups.resize(std::max(::getgrouplist(user.name.c_str(), user.gid, user.groups.data(), &found), 0));
  }
  return user;
}

// A look-up cannot be cancelled, so each has a thread that nobody waits for, and shares this with it.
class KnownUsers : public std::enable_shared_from_this<KnownUsers> {
 public:
  static KnownUsers& all() {
    static const auto users = std::make_shared<KnownUsers>();
    return *users;
  }

  Result<User> find(uid_t uid, bool needs_home) {
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[uid];
    // The process's own user has no rights that could be taken away, and its home stays what it was at the start.
    const bool is_fresh = UserClock::now() < entry.expiry || (uid == ::geteuid() && entry.answer.has_home);
    if (is_fresh && (entry.answer.has_home || !needs_home)) return entry.answer;
    if (!entry.asked) TRY(ask(uid, entry));
    const UserClock::time_point deadline = *entry.asked + kLookUpPatience;
    if (!answered_.wait_until(lock, deadline, [&] { return !entry.asked; }))
      return unavailable("the name service gives no answer about user {0}; see that `getent passwd {0}` works", uid);
    if (entry.answer.has_home || !needs_home) return entry.answer;
    return unavailable(
        "the home of user {0} cannot be looked up, and rules need it; see that `getent passwd {0}` works", uid);
  }

  std::optional<User> last_found(uid_t uid) {
    const std::lock_guard lock(mutex_);
    return entries_[uid].user;
  }

 private:
  struct Entry {
    std::optional<UserClock::time_point> asked;  // while a thread is at it
    User answer;
    std::optional<User> user;  // the last answer that had a home
    UserClock::time_point expiry;
  };

  Result<void> ask(uid_t uid, Entry& entry) {
    try {
      std::thread([self = shared_from_this(), uid] { self->take(uid, look_up_user(uid)); }).detach();
    } catch (const std::system_error& error) {
      return unavailable("user {} cannot be looked up: {}", uid, error.what());
    }
    entry.asked = UserClock::now();
    return {};
  }

  void take(uid_t uid, User answer) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[uid];
    if (answer.has_home) entry.user = answer;
    entry.expiry = UserClock::now() + kAnswerLasts;
    entry.answer = std::move(answer);
    entry.asked.reset();
    answered_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable answered_;
  std::map<uid_t, Entry> entries_;
};

bool can_act_as(uid_t uid) { return uid != ::geteuid() && ::geteuid() == 0; }

}  // namespace

User User::of(uid_t uid) {
  if (std::optional<User> known = KnownUsers::all().last_found(uid)) return std::move(*known);
  return with_resolved_home(listed_user(uid).value_or(unlisted_user(uid)));
}

Result<User> User::find(uid_t uid, bool is_agent) { return KnownUsers::all().find(uid, !is_agent); }

User User::last_found(uid_t uid) { return KnownUsers::all().last_found(uid).value_or(unlisted_user(uid)); }

ActingAs::ActingAs(uid_t uid) {
  if (!can_act_as(uid)) return;
  const Result<User> user = User::find(uid, is_agent_user(uid));
  become(user ? *user : User::last_found(uid));
}

ActingAs::ActingAs(const User& user) {
  if (can_act_as(user.uid)) become(user);
}

// glibc's setgroups would change every thread, so the system call is made directly.
void ActingAs::become(const User& user) {
  own_groups_.resize(::getgroups(0, nullptr));
  own_groups_.resize(::getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()));
  if (::syscall(SYS_setgroups, user.groups.size(), user.groups.data()) != 0)
    throw std::runtime_error("cannot act as the caller");
  acting_ = true;
  ::setfsgid(user.gid);
  ::setfsuid(user.uid);
}

ActingAs::~ActingAs() {
  if (!acting_) return;
  ::setfsuid(::geteuid());
  ::setfsgid(::getegid());
  ::syscall(SYS_setgroups, own_groups_.size(), own_groups_.data());
}

}  // namespace interlock
