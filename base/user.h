#pragma once

#include <sys/types.h>

#include <string>

namespace interlock {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;  // the number, if the system has no entry
  std::string home;  // resolved. For this process's own user, $HOME if that is set

  static User of(uid_t uid);
};

}  // namespace interlock
