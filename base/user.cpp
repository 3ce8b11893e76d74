#include "base/user.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/files.h"

namespace interlock {

User User::of(uid_t uid) {
  User user{uid, ::getegid(), std::to_string(uid), "/nonexistent"};
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  if (::getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) == 0 && found != nullptr) {
    user = {uid, entry.pw_gid, entry.pw_name, entry.pw_dir};
  }
  const char* own_home = uid == ::geteuid() ? std::getenv("HOME") : nullptr;
  if (own_home != nullptr && own_home[0] == '/') user.home = own_home;
  user.home = resolve_path(user.home);
  return user;
}

}  // namespace interlock
