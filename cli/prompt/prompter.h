// Asks the person at this terminal about held calls, and casts their votes.
#pragma once

#include <poll.h>

#include <deque>

#include "cli/prompt/question.h"
#include "cli/prompt/terminal_state.h"
#include "cli/queue/answering.h"

namespace interlock::cli {

class Prompter {
 public:
  // Nobody is asked unless `is_wanted`, and stderr is the controlling terminal.
  Prompter(const Invocation& given, bool is_wanted);

  // Before an agent starts: unlocks the key, and shows the mark that the prompts will carry.
  void introduce();
  // Before a command starts. Returns once the request is answered, put off or gone, or at `deadline`.
  void ask(const std::string& request, Millis deadline);

  // The rest is for a caller with a loop of its own, which passes on no output and no key while `is_up`.

  // Returns whether the request will be asked about. No passphrase is asked for once a sandbox has had the terminal,
  // since an imitation of that question would gain it.
  bool enqueue(const std::string& request);
  // Call `step` when one of these is ready, and at each tick while it `has_work`.
  static constexpr int kTickMillis = 100;
  std::array<pollfd, 2> sources() const;
  bool has_work() const { return is_up() || !waiting_.empty(); }
  void step();
  bool is_up() const { return screen_.has_value(); }
  void close();
  // Those that were put off, could not be shown or need others' votes too, since the last call.
  Strings take_unanswered() { return std::exchange(unanswered_, {}); }

  // It must be told of all that is written to the terminal.
  TerminalState& terminal_state() { return state_; }

 private:
  struct Key {
    KeyPlace place;
    bool has_passphrase = false;
    std::string mark;
  };

  bool can_ask();
  Result<void> unlock_key();
  bool is_pending(const std::string& request) const;
  void show_next();
  void show(const std::string& request, bool reveal);
  void read_keys();
  Result<void> vote(const Response& choice);

  const Invocation& given_;
  Fd terminal_;
  TerminalState state_;
  std::optional<Key> key_;
  std::optional<adapters::Voter> voter_;
  std::optional<adapters::DaemonRequests> source_;  // these two while anything is asked about
  std::optional<adapters::LiveQueue> queue_;
  std::deque<std::string> waiting_;
  Strings unanswered_;
  std::optional<Question> question_;
  std::optional<Screen> screen_;
  Millis quiet_until_ = 0;
};

}  // namespace interlock::cli
