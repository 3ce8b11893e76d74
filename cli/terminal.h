// Reading keys from the terminal, and drawing on it.
#pragma once

#include <termios.h>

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
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  static Size size();
  void draw(const Strings& lines);

 private:
  termios saved_{};
  std::string drawn_;
};

}  // namespace interlock::cli
