#pragma once

#include <set>

#include "base/text/text.h"

namespace interlock::engine {

// What a person has given a confined agent, on its command line or at its terminal. A script beside the agent can tell
// the hook anything, so a prompt vouches only with these words. Pure.
class TypedWords {
 public:
  void add_argument(std::string_view text);
  // As a terminal sends it. Its answers to the sandbox's queries are escape sequences, and do not count.
  void add_keys(std::string_view bytes);

  // With "…" in place of each run of other words.
  std::string typed_part(std::string_view prompt) const;

 private:
  enum class State { text, escape, sequence, single, string };

  void press(char key);

  State state_ = State::text;
  std::string line_;  // since the last Enter
  std::set<std::string, std::less<>> words_;
  size_t bytes_ = 0;
};

}  // namespace interlock::engine
