#include "adapters/hooks/hook.h"

#include <unistd.h>

#include "adapters/agent_token.h"
#include "adapters/hooks/exchange.h"
#include "adapters/hooks/names.h"
#include "adapters/hooks/setup.h"
#include "adapters/hooks/watchdog.h"
#include "base/os/files.h"
#include "base/os/process.h"

namespace interlock::hooks {
namespace {

constexpr size_t kMaxEventBytes = 64 << 20;
constexpr Millis kTimeToRead = 5 * kSecond;

Result<void> print_line(const Json& value) { return write_all(STDOUT_FILENO, value.dump() + "\n"); }

Result<int> answer_event(const Strings& words, const std::string& usual_home) {
  const Millis started = elapsed();
  TRY_SET(Options options, Options::parse(words));
  if (!options.home.empty()) options.home = resolve_path(options.home);
  if (options.print_config) {
    TRY(print_line(setup_for(options, sibling_program("interlock"), variable).entries));
    return 0;
  }
  if (options.sandbox && std::getenv(adapters::kTokenVariable) != nullptr) {
    return invalid("with --sandbox, name the token's file in {}, since a command line must not hold the token itself",
                   adapters::kTokenFileVariable);
  }
  if (options.home.empty()) options.home = usual_home.starts_with('/') ? usual_home : resolve_path(usual_home);

  block_after(kTimeToRead, "no whole event came on standard input; a coding agent runs this command, and closes that");
  TRY_SET(const std::string text, read_all(STDIN_FILENO, kMaxEventBytes, "the event"));
  block_after(kTimeToJudge - (elapsed() - started), "the event took too long to read; make a smaller call");
  TRY_SET(Event event, parse_event(text, options.host));
  if (event.cwd.empty()) event.cwd = current_folder();
  TRY_SET(const Answer answer, handle(event, options, started));
  if (const Json reply = reply_to(event, answer); !reply.is_null()) TRY(print_line(reply));
  // A host that has loaded another's hook may expect either's form, but none mistakes this.
  return answer.kind == Answer::Kind::refuse && event.host != options.host ? block(answer.text) : 0;
}

}  // namespace

int run(const Strings& words, const std::string& usual_home) {
  block_on_signals();
  try {
    const Result<int> code = answer_event(words, usual_home);
    return code ? *code : block(code.error().message);
  } catch (const std::exception& error) {
    return block(error.what());
  }
}

}  // namespace interlock::hooks
