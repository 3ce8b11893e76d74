#include "sandbox/guest/job.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "sandbox/guest/channel.h"
#include "sandbox/guest/root.h"
#include "sandbox/guest/spawn.h"

namespace interlock::sandbox::guest {
namespace {

constexpr size_t kArgvField = 6;
// Enough for the fullest pipe. A background job that keeps writing cannot hold the result back for longer.
constexpr int kLastReads = 20;
constexpr int kKillRounds = 20;
constexpr size_t kLastWords = 1024;

// Returns the command's end, and leaves ours, which never blocks, in `ours`.
Descriptor make_pipe(Descriptor& ours, bool we_read) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("make a pipe");
  ours = Descriptor(ends[we_read ? 0 : 1]);
  ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  return Descriptor(ends[we_read ? 1 : 0]);
}

Descriptor make_terminal(Descriptor& ours) {
  ours = Descriptor(::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
  const char* name = ours && ::unlockpt(ours.get()) == 0 ? ::ptsname(ours.get()) : nullptr;
  Descriptor theirs(name != nullptr ? ::open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1);
  if (!theirs) fail("open a terminal");
  return theirs;
}

// bash does not say which file that is.
std::optional<std::string> unrunnable_in(std::string_view output) {
  const size_t end = output.rfind(": cannot execute: required file not found");
  const size_t start = end == output.npos || end == 0 ? output.npos : output.rfind(": ", end - 1);
  if (start == output.npos) return {};
  return std::string(output.substr(start + 2, end - start - 2));
}

}  // namespace

Job::Job(const Frame& start, std::vector<std::string> environment, Descriptor socket)
    : id_(start.id), socket_(std::move(socket)) {
  const std::vector<std::string> fields = start.fields(kArgvField + 1);
  cwd_ = fields[0];
  max_processes_ = number_in(fields[1]);
  terminal_ = number_in(fields[3]) > 0;
  environment.push_back("TERM=" + fields[5]);
  environment.push_back("PWD=" + fields[0]);
  Program program{id_,
                  {fields.begin() + kArgvField, fields.end()},
                  std::move(environment),
                  fields[0],
                  max_processes_,
                  number_in(fields[2]),
                  terminal_};
  std::array<Descriptor, 3> theirs;
  if (terminal_) {
    theirs[0] = make_terminal(output_);
    input_ = Descriptor(::fcntl(output_.get(), F_DUPFD_CLOEXEC, 0));
    resize(number_in(fields[3]), number_in(fields[4]));
  } else {
    theirs = {make_pipe(input_, false), make_pipe(output_, true), make_pipe(errors_, true)};
  }
  program.input = theirs[0].get();
  program.output = theirs[terminal_ ? 0 : 1].get();
  program.errors = theirs[terminal_ ? 0 : 2].get();
  ::clock_gettime(CLOCK_REALTIME, &started_);
  pid_ = spawn(program);
  if (pid_ < 0) fail("start a process");
}

void Job::begin_step() {
  labels = {};
  has_steps = true;
  ::clock_gettime(CLOCK_REALTIME, &started_);
}

void Job::want(Poll& poll, bool may_send) const {
  if (input_) inward_.want(poll, socket_.get(), input_.get(), true);
  if (outward_.bytes.empty()) {
    poll.want(output_.get(), POLLIN);
    poll.want(errors_.get(), POLLIN);
  } else if (may_send) {
    poll.want(socket_.get(), POLLOUT);
  }
}

// Returns whether there was any.
bool Job::read_output(Descriptor& source, Message type) {
  bool ended = false;
  std::string bytes = source ? read_some(source.get(), ended) : "";
  if (ended) source = {};
  if (bytes.empty()) return false;
  // It is among the last words of a command that fails for it.
  const std::string_view last = std::string_view(bytes).substr(bytes.size() - std::min(bytes.size(), kLastWords));
  if (std::optional<std::string> program = unrunnable_in(last)) unrunnable_ = std::move(*program);
  // Later output, from background jobs, is read and dropped, so that they neither block nor die of it.
  if (!finished_) outward_.bytes += Frame{type, id_, std::move(bytes)}.bytes();
  return true;
}

void Job::read(const Poll& poll) {
  if (input_) inward_.fill(poll, socket_.get());
  if (poll.readable(output_.get())) read_output(output_, Message::out);
  if (poll.readable(errors_.get()) && read_output(errors_, Message::err)) {
    // A fork that fails tells nobody else, but it is usually complained about.
    struct sysinfo system{};
    if (::sysinfo(&system) == 0 && system.procs > max_processes_) met_process_limit_ = true;
  }
}

void Job::write(bool may_send) {
  if (input_) inward_.flush(input_.get());
  if (inward_.done()) input_ = {};
  if (may_send) outward_.flush(socket_.get());
  if (finished_ && outward_.bytes.empty()) socket_ = {};
}

void Job::signal(int number) const {
  if (!finished_) ::kill(-pid_, number);
}

void Job::resize(int rows, int columns) const {
  const winsize size{static_cast<uint16_t>(rows), static_cast<uint16_t>(columns), 0, 0};
  if (!terminal_ || ::ioctl(output_.get(), TIOCSWINSZ, &size) != 0 || pid_ < 0) return;
  // gVisor leaves this signal to us, and does not tell us which group is in the foreground.
  for (const auto& [pid, command] : list_processes()) {
    if (command == id_) ::kill(pid, SIGWINCH);
  }
}

void Job::kill_all() const {
  signal(SIGKILL);
  std::map<pid_t, uint32_t> killed;
  for (int round = 0; round < kKillRounds; ++round) {  // some may have been forking meanwhile
    const size_t before = killed.size();
    for (const auto& process : list_processes()) {
      if (process.second == id_ && killed.insert(process).second) ::kill(process.first, SIGKILL);
    }
    if (killed.size() == before) return;
  }
}

void Job::finish(int status, bool leaves_processes) {
  for (int i = 0; i < kLastReads && read_output(output_, Message::out);) ++i;
  for (int i = 0; i < kLastReads && read_output(errors_, Message::err);) ++i;
  if (status != 0 && !unrunnable_.empty()) {
    std::string why = explain_interpreter(cwd_, unrunnable_);
    if (terminal_ && !why.empty()) why.insert(why.size() - 1, "\r");
    if (!why.empty()) outward_.bytes += Frame{terminal_ ? Message::out : Message::err, id_, std::move(why)}.bytes();
  }
  const char* limit = status == 0 ? "" : scratch_is_full() ? "scratch" : met_process_limit_ ? "processes" : "";
  outward_.bytes +=
      Frame::of(Message::exit, id_, {std::to_string(status), leaves_processes ? "1" : "0", limit}).bytes();
  finished_ = true;
  input_ = {};
}

}  // namespace interlock::sandbox::guest
