#include "audit/keys/key_service.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>

#include "base/crypto/crypto.h"
#include "base/json/fields.h"
#include "base/os/process.h"
#include "base/os/user.h"
#include "model/region.h"

namespace interlock::audit {
namespace {

constexpr size_t kMaxKeyCommandBytes = 4096;
constexpr size_t kServiceIdSize = 32;
constexpr size_t kShownErrorBytes = 400;
constexpr int kServicePollMillis = 10;

std::string trusted_services_path() { return User::of(::geteuid()).home + "/.interlock/key-services"; }

struct OutputPipe {
  Fd ours;
  Fd theirs;
  std::string bytes;

  static Result<OutputPipe> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("make", "a pipe");
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return OutputPipe{Fd(ends[0]), Fd(ends[1]), {}};
  }

  bool is_flooded() const { return bytes.size() > KeyService::kMaxOutputBytes; }

  void drain() {
    std::array<char, 4096> buffer;
    while (ours && !is_flooded()) {
      const ssize_t size = ::read(ours.get(), buffer.data(), buffer.size());
      if (size == 0) ours = Fd();
      if (size <= 0) return;
      bytes.append(buffer.data(), size);
    }
  }
};

// A command that is being debugged may echo the key, so no long run of base64 is repeated.
std::string error_suffix(std::string_view errors) {
  constexpr size_t kKeyLetters = 43;
  std::string shown;
  size_t run = 0;
  for (const char c : trim(errors)) {
    if (c == '=' && run >= kKeyLetters) shown.replace(shown.size() - run, run, "[masked]");
    run = is_alnum(c) || c == '+' || c == '/' ? run + 1 : 0;
    shown += is_space(c) ? ' ' : c;
  }
  return shown.empty() ? "" : ": " + printable(shorten(shown, kShownErrorBytes));
}

// It is the command's end that counts, not that of its output, which an agent that it left behind may hold open.
Result<std::string> output_of_key_command(Strings argv, std::string_view input, int seconds,
                                          const std::atomic<bool>* cancelled) {
  argv[0] = find_system_program(argv[0]);
  if (argv[0].empty()) return unavailable("is not on PATH");
  const Fd in(::memfd_create("interlock-key", MFD_CLOEXEC));
  if (!in || !write_all(in.get(), input) || ::lseek(in.get(), 0, SEEK_SET) != 0)
    return system_failure("be given", "its input");
  TRY_SET(OutputPipe out, OutputPipe::open());
  TRY_SET(OutputPipe errors, OutputPipe::open());
  Result<Child> child = Child::start({argv, own_environment(), {in.get(), out.theirs.get(), errors.theirs.get()}, "/"});
  if (!child) return unavailable("did not run: {}", printable(child.error().message));
  out.theirs = Fd();
  errors.theirs = Fd();

  const pid_t group = child->pid();
  const auto give_up = [group](const Failure& why) { return ::kill(-group, SIGKILL), why; };
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  for (bool has_ended = false; !has_ended;) {
    if (cancelled != nullptr && *cancelled) return give_up(unavailable("was cancelled"));
    if (std::chrono::steady_clock::now() > deadline)
      return give_up(unavailable("did not answer within {} s{}", seconds, error_suffix(errors.bytes)));
    std::array<pollfd, 2> pipes = {{{out.ours.get(), POLLIN, 0}, {errors.ours.get(), POLLIN, 0}}};
    ::poll(pipes.data(), pipes.size(), kServicePollMillis);
    has_ended = child->has_ended();
    out.drain();
    errors.drain();
    if (out.is_flooded() || errors.is_flooded())
      return give_up(unavailable("wrote more than {} bytes", KeyService::kMaxOutputBytes));
  }
  if (child->wait() != 0) return unavailable("exited with {}{}", child->wait(), error_suffix(errors.bytes));
  if (out.bytes.empty()) return unavailable("wrote nothing to its standard output{}", error_suffix(errors.bytes));
  return std::move(out.bytes);
}

}  // namespace

Result<void> check_key_command(const Strings& argv) {
  if (argv.empty() || argv[0].empty()) return invalid("a command needs a program");
  if (join(argv, " ").size() > kMaxKeyCommandBytes)
    return invalid("a command has at most {} bytes", kMaxKeyCommandBytes);
  if (!argv[0].starts_with('/') && contains(argv[0], ' '))
    return invalid(R"(no shell reads a command, so write it as a list of words, such as ["age", "--decrypt"])");
  if (!argv[0].starts_with('/') && contains(argv[0], '/'))
    return invalid("a program is a name on PATH or an absolute path");
  for (const std::string& word : argv) {
    if (contains(word, '\0')) return invalid("a command holds no NUL");
    const bool is_expansion = word.starts_with("~/") || word.starts_with('$');
    if (is_expansion || word == "|" || word == "<" || word == ">" || word == "&&") {
      return invalid("no shell reads a command, so \"{}\" would be passed as it is; {}", printable(word),
                     is_expansion ? "write it out in full" : "put the line in a script");
    }
  }
  return {};
}

std::string key_command_line(const Strings& argv) {
  Strings words;
  for (const std::string& word : argv) words.push_back(shell_quote(word));
  return printable(join(words, " "));
}

Result<KeyService> KeyService::from_json(const Json& json) {
  Fields fields(json);
  KeyService service{fields.texts("wrap"), fields.texts("unwrap"), fields.text("region", Fields::Need::optional)};
  if (const auto seconds = fields.integer("timeout_seconds", 1, kMaxSeconds))
    service.timeout_seconds = static_cast<int>(*seconds);
  TRY(fields.finish());
  TRY(check_key_command(service.wrap));
  TRY(check_key_command(service.unwrap));
  if (!service.region.empty()) {
    TRY_SET(service.region, parse_region(service.region));
  }
  return service;
}

Json KeyService::json() const {
  Json json = Json::object({{"wrap", wrap}, {"unwrap", unwrap}, {"timeout_seconds", timeout_seconds}});
  return region.empty() ? json : json.set("region", region);
}

std::string KeyService::id() const {
  const Json commands = Json::object({{"wrap", wrap}, {"unwrap", unwrap}});
  return to_hex(sha256({"interlock key service v1\n", commands.dump()})).substr(0, kServiceIdSize);
}

Result<void> KeyService::trust(std::string_view id) {
  if (id.size() != kServiceIdSize || !from_hex(id))
    return invalid("a key service's id is {} hex digits, as the refusal and `keys show` print it", kServiceIdSize);
  TRY(make_folders(trusted_services_path()));
  return write_file_durably(fmt::format("{}/{}", trusted_services_path(), id), id);
}

void KeyService::distrust() const { ::unlink(fmt::format("{}/{}", trusted_services_path(), id()).c_str()); }

// Under sudo, $HOME may be another user's, and that user must not choose what root runs.
bool KeyService::is_trusted() const {
  const std::string path = fmt::format("{}/{}", trusted_services_path(), id());
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  return file && ::fstat(file.get(), &status) == 0 && status.st_uid == ::geteuid() &&
         read_all(file.get(), kServiceIdSize, path).value_or("") == id();
}

Result<std::string> KeyService::run(Step step, std::string_view input, const std::atomic<bool>* cancelled) const {
  if (!is_trusted()) {
    return unavailable(
        "the master key is kept by a key service that this user has not trusted, so nothing was run. It wraps with "
        "`{}` and unwraps with `{}`. If those commands are yours, run `interlock keys trust {}`",
        key_command_line(wrap), key_command_line(unwrap), id());
  }
  const Strings& argv = step == Step::wrap ? wrap : unwrap;
  Result<std::string> output = output_of_key_command(argv, input, timeout_seconds, cancelled);
  if (output) return output;
  return unavailable("the key service did not {} the master key: {} {}", step == Step::wrap ? "wrap" : "unwrap",
                     printable(argv[0]), output.error().message);
}

}  // namespace interlock::audit
