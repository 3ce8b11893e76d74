// What the daemon has init put in place. Each travels as the id of a `Message::provision` frame.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

enum class Provision : uint32_t {
  file,  // path, content: written unless one is there, and a script can be run. A path that ends in a slash is a folder
  link,  // path, target: made unless a file or a folder with content is there
  user,  // uid, gid: what commands run as. Without this they are root
  home,  // path: what is mounted there is the lasting home or an agent's history, in which init may make things
  setting,  // as `file`, but it replaces what is there
  state,    // the same, unless this content is what it was given the last time
  seal,     // path: this folder can no longer be changed
  layer,    // path: this folder of a read-only mount can be written, in scratch space
};

// Beside a `state` file, under its name and this ending, is what it was last given.
constexpr std::string_view kGivenEnding = ".from-outside";

// A file in here is replaced when it is sent again.
constexpr std::string_view kOwnFiles = "/etc/interlock/";

inline Frame provision_frame(Provision type, const std::vector<std::string>& fields) {
  return Frame::of(Message::provision, static_cast<uint32_t>(type), fields);
}

}  // namespace interlock::sandbox
