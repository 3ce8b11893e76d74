// What a sandbox's output has left the terminal in, and the sequences that take the terminal from it and hand it back.
//
// The sandbox may fool this reading of its output, and so spoil its own screen. The prompt does not depend on it: all
// that could alter the prompt is reset whether it was seen or not, but for the colours, which may be the user's own.
#pragma once

#include <map>

#include "base/text/text.h"

namespace interlock::cli {

class TerminalState {
 public:
  // Takes all that is written to the terminal, in pieces that may end anywhere.
  void follow(std::string_view output);

  // Gives an empty screen, on which text appears as it is written and keys come as they are typed.
  std::string set_aside() const;
  std::string bring_back() const;
  // A terminal has only two screens, so what a program drew on the second is lost to `set_aside`.
  bool is_on_alternate_screen() const { return is_alternate_; }
  // Undoes what a program that has ended did not.
  std::string clean_up() const;

 private:
  void take(char byte);
  void take_in_sequence(char byte);
  void end_sequence();
  void note_control(std::string_view parameters, char last);
  void note_command(std::string_view text);
  bool is_recoloured() const;

  std::string sequence_;                         // that is not yet finished
  std::string character_;                        // likewise
  std::map<std::string, std::string> settings_;  // the last sequence for each
  Strings colours_;
  bool is_recoloured_ = false;
  bool is_alternate_ = false;
  bool has_key_flags_ = false;
};

}  // namespace interlock::cli
