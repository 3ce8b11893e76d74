// What the daemon tells whoever keeps a sandbox's changes. Paths are absolute, as commands see them.
#pragma once

#include "base/crypto/crypto.h"
#include "base/text/text.h"

namespace interlock::sandbox::shadow {

// Goes with a pack that is open for writing, and takes the place of any before it.
struct PackOrder {
  SecretKey key;
  int64_t record = 0;  // that the pack is named after
  bool leaves_out = true;
  Strings folders;  // by slot; empty for one whose changes are not kept

  Strings fields() const;
  static std::optional<PackOrder> of(const Strings& fields);
};

// Has the pack brought up to date.
struct Mark {
  int64_t next = 0;  // the decision whose doing the changes from now on are; 0 if that stays as it is
  int64_t room = 0;  // how large the pack may become

  // A write through a memory map makes no system call, and no event on the host either. So a file that changed before
  // this time, in nanoseconds, with neither, was written in that way. It is 0 if events may have been missed.
  int64_t watched_until = 0;
  Strings written_by_others;

  // What the daemon does on a command's behalf.
  Strings disarmed;
  Strings set_aside;  // the new names of those
  std::string to_be_emptied;

  Strings fields() const;
  static Mark of(const Strings& fields);
};

}  // namespace interlock::sandbox::shadow
