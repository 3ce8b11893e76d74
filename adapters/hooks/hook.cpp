#include "adapters/hooks/hook.h"

#include <poll.h>
#include <unistd.h>

#include "adapters/agent_token.h"
#include "adapters/hooks/handler.h"
#include "adapters/hooks/host_config.h"
#include "adapters/hooks/session_store.h"
#include "adapters/hooks/watchdog.h"
#include "adapters/json_outline.h"
#include "base/os/process.h"

namespace interlock::hooks {
namespace {

constexpr size_t kMaxEventBytes = 64 << 20;
constexpr size_t kMaxOutlinedBytes = 64 << 10;
constexpr Millis kTimeToRead = 5 * kSecond;

Result<void> print_line(const Json& value) { return write_all(STDOUT_FILENO, value.dump() + "\n"); }

// Whatever becomes of the event, `outline` gets all of it that came in time.
Result<std::string> read_input(Millis deadline, adapters::JsonOutline& outline) {
  std::string text;
  std::array<char, 64 << 10> buffer;
  size_t total = 0;
  ssize_t size = -1;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (size != 0) {
    const int left = static_cast<int>(deadline - monotonic_clock());
    if (left <= 0 || ::poll(&input, 1, left) == 0) break;
    size = ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (size < 0 && errno != EINTR) break;
    text.append(buffer.data(), std::max<ssize_t>(size, 0));
    total += std::max<ssize_t>(size, 0);
    if (total > kMaxEventBytes) outline.add(std::exchange(text, {}));
  }
  outline.add(text);
  if (total > kMaxEventBytes) return invalid("the event is larger than the limit of {} bytes", kMaxEventBytes);
  if (size == 0) return text;
  return invalid("no whole event came on standard input; a coding agent runs this command, and closes that");
}

// A call that the hook did not judge, or that the host's own prompt let run, gives its labels only with its result.
void report_outline(const Json& outline, const Options& options, Millis started) {
  Result<Event> event = read_event(outline, options.host);
  if (!event || event->kind != Event::Kind::after) return;
  event->is_outline = true;
  if (event->cwd.empty()) event->cwd = current_folder();
  std::ignore = handle(*event, options, started);  // the first failure is the one to tell of
}

Result<int> answer_event(const Strings& words, const std::string& usual_home) {
  const Millis started = monotonic_clock();
  TRY_SET(Options options, Options::parse(words));
  if (!options.home.empty()) options.home = resolve_path(options.home);
  if (options.print_config) {
    TRY(print_line(host_config(options, sibling_program("interlock")).entries));
    return 0;
  }
  if (options.sandbox && std::getenv(adapters::kTokenVariable) != nullptr) {
    return invalid("with --sandbox, name the token's file in {}, since a command line must not hold the token itself",
                   adapters::kTokenFileVariable);
  }
  if (options.home.empty()) options.home = usual_home.starts_with('/') ? usual_home : resolve_path(usual_home);

  block_after(kTimeToJudge, "the event took too long to read; make a smaller call");
  adapters::JsonOutline outline(kMaxOutlinedBytes);
  const Result<std::string> text = read_input(started + kTimeToRead, outline);
  ResultMarker marker = SessionStore(options.home).mark_result(session_of_result(outline.members(), options.host));
  Result<Event> event = text ? parse_event(*text, options.host) : Failure(text.error());
  if (!event) {
    marker.lock = {};
    report_outline(outline.members(), options, started);
    return Failure(event.error());
  }
  if (event->cwd.empty()) event->cwd = current_folder();
  const Result<Answer> answer = handle(*event, options, started);
  // A failure may be only the host's word for a call that was blocked.
  if (answer || event->failed) ::unlink(marker.path.c_str());
  if (!answer) return Failure(answer.error());
  if (const Json reply = reply_to(*event, *answer); !reply.is_null()) TRY(print_line(reply));
  // A host that has loaded another's hook may expect either's form, but none mistakes this.
  return answer->kind == Answer::Kind::refuse && event->host != options.host ? block(answer->text) : 0;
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
