// What a coding agent needs in order to run inside a sandbox. `interlock run` works it out, with its user's rights and
// variables, from the agent's data file. It holds keys, so it is never recorded. Paths are absolute.
#pragma once

#include <map>

#include "base/text/text.h"

namespace interlock {

// Inside the sandbox: the home that the agent's hook is given, which has the session's own socket.
constexpr std::string_view kHookHome = "/etc/interlock/agent";
constexpr std::string_view kHookProgram = "/etc/interlock/programs/interlock";

// A subscription's login, in a JSON file of the user's. Each place in that file is keys joined by dots.
struct Login {
  std::string file;
  std::map<std::string, std::string> tokens;  // from OAuth's name for each to its place
  std::string refresh_url;
  std::string expires_at;    // the place of a time in milliseconds, if there is one
  std::string refreshed_at;  // the place of a time as text, likewise

  void fields(auto& f) {
    f.always("file", file, "tokens", tokens);
    f.if_set("refresh_url", refresh_url, "expires_at", expires_at, "refreshed_at", refreshed_at);
  }
};

struct ModelEndpoint {
  std::string url;
  Strings paths;                            // beneath the URL's own, with `*`
  std::map<std::string, std::string> keys;  // from name to value
  bool uses_login = false;
  bool uses_github_login = false;  // the one that is lent to gh
  bool is_shared = false;          // other paths on its host are ordinary destinations, and not refused

  void fields(auto& f) {
    f.always("url", url, "paths", paths);
    f.if_set("keys", keys, "login", uses_login, "github_login", uses_github_login, "shared", is_shared);
  }
};

struct AgentProfile {
  std::string name;
  bool has_hook = false;
  std::string folder;   // where the agent keeps its settings and history. The sandbox has one of its own there
  Strings transcripts;  // patterns within that folder, for the files that carry the conversation's labels
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> settings;  // files that are written at each start
  std::map<std::string, std::string> state;     // files that are written only when they differ from the last start's
  std::map<std::string, std::string> managed;   // files in folders of /etc, which are then read-only
  Strings replaced;                             // patterns for files that go at each start, unless they are given
  Strings mounts;                               // folders of the host's, read-only
  std::vector<ModelEndpoint> endpoints;
  Strings refused_at_start;  // hosts that it would fetch from unasked, before its first tool call
  std::optional<Login> login;
  std::string authorities;  // in PEM, which sign for the endpoints beside the system's

  void fields(auto& f) {
    f.always("name", name);
    f.if_set("hook", has_hook, "folder", folder, "transcripts", transcripts, "variables", variables, "settings",
             settings, "state", state, "managed", managed, "mounts", mounts, "endpoints", endpoints, "login", login,
             "authorities", authorities, "refused_at_start", refused_at_start, "replaced", replaced);
  }
};

// What the sandbox has in place of a key or a token. No name has a hyphen, so none of these is part of another. The
// secret detectors know the last word.
inline std::string placeholder_for(std::string_view name) { return "interlock-" + std::string(name) + "-placeholder"; }

}  // namespace interlock
