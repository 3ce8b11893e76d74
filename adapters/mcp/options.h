// What `interlock mcp` passes to interlock-mcp, once it has checked the command line.
#pragma once

#include <cstdio>

#include "base/json/json.h"
#include "base/text/text.h"
#include "base/time/time.h"

namespace interlock::mcp {

struct Options {
  std::string socket;       // the daemon's
  std::string agent_token;  // empty for the agent `default`
  std::string session;
  std::string name;  // of the server, in rules
  std::string cwd;   // against which relative paths are judged
  std::optional<Millis> wait;
  Strings argv;
  bool sandbox = false;
  std::string url;
  std::string headers_file;
  std::string ca_file;
  std::string listen;
  std::string token_file;
  bool follows_roots = false;  // the server resolves relative paths against the client's first root
};

// Clients keep a server's stderr in their logs.
inline void tell_user(std::string_view text) { std::fputs(("interlock: " + printable(text) + "\n").c_str(), stderr); }

}  // namespace interlock::mcp
