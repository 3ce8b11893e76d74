// A key service is two commands, which wrap and unwrap the master key. docs/keys.md describes them.
#pragma once

#include <atomic>

#include "base/json/json.h"
#include "base/text/text.h"

namespace interlock::audit {

struct KeyService {
  static constexpr int kMaxSeconds = 300;
  static constexpr size_t kMaxOutputBytes = 16 << 10;
  enum class Step { wrap, unwrap };

  Strings wrap;
  Strings unwrap;
  std::string region;
  int timeout_seconds = 30;

  static Result<KeyService> from_json(const Json& json);
  Json json() const;
  // A hash of the two commands.
  std::string id() const;

  // A home or a backup may come from anyone, so the list of the commands that may run is kept apart from both, in this
  // user's own folder.
  static Result<void> trust(std::string_view id);
  void distrust() const;
  bool is_trusted() const;

  // Gives `input` to one of the commands and returns its output. Refuses unless they are trusted. It blocks until the
  // time limit, or until `cancelled` is set.
  Result<std::string> run(Step step, std::string_view input, const std::atomic<bool>* cancelled = nullptr) const;
};

// Refuses what is too long, and what only a shell would understand.
Result<void> check_key_command(const Strings& argv);
// As one would type it, and safe to show.
std::string key_command_line(const Strings& argv);

}  // namespace interlock::audit
