// What the daemon has init put in place. Each travels as the id of a `Message::provision` frame.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

enum class Provision : uint32_t {
  file,  // path, content: written unless one is there, and a script can be run. A path that ends in a slash is a folder
  link,  // path, target: made unless a file or a folder with content is there
  user,  // uid, gid: what commands run as. Without this they are root
  home,  // path: what is mounted there is the lasting home, in which init may make things
  layer,  // path: this folder of a read-only mount can be written, in scratch space
};

// A file in here is replaced when it is sent again.
constexpr std::string_view kOwnFiles = "/etc/interlock/";

inline Frame provision_frame(Provision type, const std::vector<std::string>& fields) {
  return Frame::of(Message::provision, static_cast<uint32_t>(type), fields);
}

}  // namespace interlock::sandbox
