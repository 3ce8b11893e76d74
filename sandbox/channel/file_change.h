// A change that a sandbox is about to make to one of the host's files, as the warden sees it in gVisor's system calls.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

struct FileChange {
  enum class Kind : uint8_t {
    write,      // or make, as a file or a symbolic link
    open_both,  // for reading and writing, after which it can be written unseen, through a memory map
    new_folder,
    move,
    link,
    remove,
    mode,
    time,
    locked,   // it was refused, since a program on the host has locked the file
    full,     // it was refused, since the folder has reached its cap
    settled,  // no change, but word that all in this batch and the earlier ones have been made or have failed
    marked,   // no change, but word that the shadow store has been brought up to date
  };

  Kind kind = Kind::write;
  uint32_t batch = 0;
  uint32_t slot = 0;
  std::string path;  // within the slot, as is the next
  std::string from;  // of a move or a link

  std::string bytes() const { return BasicFrame<Kind>::of(kind, batch, {std::to_string(slot), path, from}).bytes(); }
  static FileChange of(const BasicFrame<Kind>& frame) {
    const std::vector<std::string> fields = frame.fields(3);
    return {frame.type, frame.id, static_cast<uint32_t>(number_in(fields[0])), fields[1], fields[2]};
  }
};

// Among the limits that are not enforced, this says that no changes are told.
constexpr std::string_view kAttribution = "attribution";

// Setting a file's time makes gVisor tell the programs that watch it. The warden lets this one time reach no file.
constexpr int64_t kEchoSeconds = 9'000'000'001;

}  // namespace interlock::sandbox
