#include "cli/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/os/files.h"

namespace interlock::cli {

Result<std::string> ask_unseen(std::string_view prompt) {
  const Fd terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  termios saved{};
  if (!terminal || ::tcgetattr(terminal.get(), &saved) != 0) return system_failure("use", "the terminal");
  // Ctrl-C ends the line instead of the process, which would leave echo off.
  termios quiet = saved;
  quiet.c_lflag = (quiet.c_lflag & ~(ECHO | ISIG)) | ECHONL;
  quiet.c_cc[VEOL] = saved.c_cc[VINTR];
  ::tcsetattr(terminal.get(), TCSAFLUSH, &quiet);
  std::ignore = write_all(terminal.get(), printable(prompt));
  std::string line(4096, '\0');
  line.resize(std::max<ssize_t>(::read(terminal.get(), line.data(), line.size()), 0));
  ::tcsetattr(terminal.get(), TCSADRAIN, &saved);
  return line.ends_with('\n') ? line.substr(0, line.size() - 1) : "";
}

Strings wrap(std::string_view line, size_t columns) {
  constexpr std::string_view kContinued = "         > ";
  Strings pieces(1);
  size_t used = 0;
  while (!line.empty()) {
    const std::string_view character = take_character(line).bytes;
    const size_t width = character.size() == 1 ? 1 : 2;
    if (used + width > columns && used > kContinued.size()) {
      pieces.emplace_back(kContinued);
      used = kContinued.size();
    }
    pieces.back() += character;
    used += width;
  }
  return pieces;
}

Screen::Screen() : Screen(STDIN_FILENO, STDOUT_FILENO, "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l") {}

Screen::Screen(int input, int output, std::string_view enter, std::string leave)
    : input_(input), output_(output), leave_(std::move(leave)) {
  ::tcgetattr(input_, &saved_);
  termios raw = saved_;
  raw.c_lflag &= ~(ICANON | ECHO | ISIG);
  raw.c_cc[VMIN] = 1;
  raw.c_cc[VTIME] = 0;
  ::tcsetattr(input_, TCSAFLUSH, &raw);
  std::ignore = write_all(output_, enter);
}

// What is typed once the screen has gone is for whoever comes next.
Screen::~Screen() {
  ::tcsetattr(input_, TCSAFLUSH, &saved_);
  std::ignore = write_all(output_, leave_);
}

Screen::Size Screen::size(int terminal) {
  winsize size{};
  ::ioctl(terminal, TIOCGWINSZ, &size);
  return size.ws_row == 0 || size.ws_col == 0 ? Size() : Size{size.ws_row, size.ws_col};
}

void Screen::draw(const Strings& lines) {
  std::string text = "\x1b[H\x1b[2K" + join(lines, "\r\n\x1b[2K") + "\x1b[J";
  if (text != drawn_) std::ignore = write_all(output_, text);
  drawn_ = std::move(text);
}

}  // namespace interlock::cli
