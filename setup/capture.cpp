#include "setup/capture.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

namespace interlock::setup {
namespace {

constexpr size_t kMaxCapturedBytes = 1 << 20;
constexpr useconds_t kPollMicros = 5000;

// Unlike a pipe, it never makes either side wait.
Result<Fd> memory_file(std::string_view content = "") {
  Fd file(::memfd_create("interlock", MFD_CLOEXEC));
  if (!file) return system_failure("make", "a file in memory");
  TRY(write_all(file.get(), content));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string content_of(const Fd& file) {
  std::string bytes(kMaxCapturedBytes, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

bool is_flooded(const Fd& file) { return ::lseek(file.get(), 0, SEEK_CUR) > static_cast<off_t>(kMaxCapturedBytes); }

}  // namespace

Result<Capture> Capture::start(const std::string& line, const std::string& folder, std::string_view input,
                               const Strings& variables, Millis timeout) {
  TRY_SET(const Fd in, memory_file(input));
  TRY_SET(Fd out, memory_file());
  TRY_SET(Fd err, memory_file());
  Strings environment = own_environment();
  for (const std::string& variable : variables) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(environment, [&](const std::string& own) { return own.starts_with(name); });
    environment.push_back(variable);
  }
  // Hosts give their lines to bash.
  const std::string shell = exists("/bin/bash") ? "/bin/bash" : "/bin/sh";
  const std::string script = fmt::format("cd {} || exit\n{}", shell_quote(folder), line);
  TRY_SET(Child child, Child::start({{shell, "-c", script}, environment, {in.get(), out.get(), err.get()}}));
  return Capture(std::move(child), std::move(out), std::move(err), monotonic_clock() + timeout);
}

Capture::~Capture() {
  if (child_.pid() > 0) ::kill(-child_.pid(), SIGKILL);
}

Captured Capture::finish() {
  while (!child_.has_ended() && monotonic_clock() < deadline_ && !is_flooded(out_) && !is_flooded(err_)) {
    ::usleep(kPollMicros);
  }
  const std::optional<int> code = child_.has_ended() ? std::optional(child_.wait()) : std::nullopt;
  if (!code) ::kill(-child_.pid(), SIGKILL);
  return {code, content_of(out_), content_of(err_)};
}

}  // namespace interlock::setup
