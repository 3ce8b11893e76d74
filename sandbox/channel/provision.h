// What the daemon has init put in place. Each travels as the id of a `Message::provision` frame.
#pragma once

#include "sandbox/channel/protocol.h"

namespace interlock::sandbox {

enum class Provision : uint32_t {
  file,  // path, content: written unless the image has it
};

inline Frame provision_frame(Provision type, const std::vector<std::string>& fields) {
  return Frame::of(Message::provision, static_cast<uint32_t>(type), fields);
}

}  // namespace interlock::sandbox
