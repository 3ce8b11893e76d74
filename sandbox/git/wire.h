// What git sends over a connection, as gitprotocol-pack(5) and gitprotocol-v2(5) describe it. Pure.
#pragma once

#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox::git {

constexpr std::string_view kFlush = "0000";

// What a push sends ahead of its pack. A server acts on nothing else.
struct PushCommands {
  std::vector<RefUpdate> updates;  // each is `force` or `remove`, until it is proved to advance
  Strings capabilities;

  // A server reads none unless this is asked for, and git asks only if it has some.
  bool has_options() const {
    return std::ranges::any_of(capabilities, [](const std::string& one) { return contains(one, "push-options"); });
  }
};

// `bytes` are all that the client has sent. Nothing until the commands are whole. What a server might read in another
// way is refused.
Result<std::optional<PushCommands>> read_push_commands(std::string_view bytes);

// A server's answer that rejects every command, and has git print `why`.
std::string push_refusal(const PushCommands& commands, std::string_view why);

// Reads the references at the start of what a server sends, by any version of the protocol or from a dumb server.
class Advertisement {
 public:
  // The ids on the lines that these bytes complete.
  Strings read(std::string_view bytes);
  // Where HEAD points, as refs/heads/NAME. "HEAD" if the list has ended without one, and empty while it is not known.
  const std::string& default_branch() const { return default_branch_; }

 private:
  void take_line(std::string_view line, Strings& ids);

  std::string unread_;
  std::string default_branch_;
  bool has_references_ = false;
  bool has_head_ = false;
  bool is_over_ = false;  // a pack may follow, which is not looked at
};

// "commit" or "tag", if `payload` is an unsigned object of that kind. So a signature on it means nothing elsewhere.
Result<std::string> kind_of_object(std::string_view payload);

}  // namespace interlock::sandbox::git
