// Reading keys from the terminal, and drawing on it.
#pragma once

#include <termios.h>
#include <unistd.h>

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::cli {

// One line from the controlling terminal, without echo.
Result<std::string> ask_unseen(std::string_view prompt);

// Pieces of a printable line that each fit in `columns`. Later pieces are marked, so that none can pass for a line of
// its own. Whatever is not ASCII is taken to be wide, since a piece that overflowed would hide another.
Strings wrap(std::string_view line, size_t columns);

// While it lives, the terminal shows a screen of its own and hands over each key as it is pressed.
class Screen {
 public:
  struct Size {
    size_t rows = 24;
    size_t columns = 80;
  };

  Screen();
  // `enter` is written now, and `leave` at the end.
  Screen(int input, int output, std::string_view enter, std::string leave);
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  static Size size(int terminal = STDOUT_FILENO);
  void draw(const Strings& lines);

 private:
  int input_;
  int output_;
  std::string leave_;
  termios saved_{};
  std::string drawn_;
};

}  // namespace interlock::cli
