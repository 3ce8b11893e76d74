// The coding agents that can host a hook, and what may be asked of one on its command line.
#pragma once

#include <array>

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::hooks {

enum class Host { claude, codex, gemini, cursor, copilot };

inline constexpr std::array kHosts = {Host::claude, Host::codex, Host::gemini, Host::cursor, Host::copilot};

std::string_view name_of(Host host);

// With the time for judging, this stays under the shortest time-out that a host has by default: Copilot's 30 seconds.
constexpr int64_t kUsualWaitSeconds = 15;

struct Options {
  Host host = Host::claude;
  std::string home;  // Interlock's
  int64_t wait_seconds = kUsualWaitSeconds;
  bool host_prompt = false;
  bool sandbox = false;
  bool print_config = false;

  // `words` are the program's arguments, without "hook".
  static Result<Options> parse(const Strings& words);
  // The arguments that give these options again, from "hook" on.
  Strings words() const;
};

}  // namespace interlock::hooks
