// interlock-history: answers one HistoryQuery. It prints nothing if it cannot.
#include <unistd.h>

#include "base/json/codec.h"
#include "base/os/files.h"
#include "sandbox/history/answer.h"
#include "sandbox/history/confine.h"

namespace interlock::sandbox::history {

static Result<void> run() {
  TRY_SET(const std::string input, read_all(STDIN_FILENO, 256 << 20, "the query"));
  TRY_SET(const Json json, Json::parse(input));
  const auto query = codec::read<HistoryQuery>(json);
  start_library();
  TRY(confine(query));
  TRY_SET(const std::string answers, answer(query));
  return write_all(STDOUT_FILENO, answers);
}

}  // namespace interlock::sandbox::history

// Once confined, it could not do what libraries do at an exit.
int main() { ::_exit(interlock::sandbox::history::run() ? 0 : 1); }
