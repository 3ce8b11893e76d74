#include "sandbox/guest/git/helper.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "sandbox/channel/network.h"

namespace interlock::sandbox::guest {
namespace {

using Words = std::vector<std::string>;

constexpr int kFailed = 255;  // as ssh has it

int complain(const char* why) {
  ::dprintf(STDERR_FILENO, "Interlock: %s\n", why);
  return kFailed;
}

// Empty at the end.
std::string next_bytes(int from) {
  std::array<char, 64 << 10> buffer;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(::read(from, buffer.data(), buffer.size()), 0))};
}

bool write_whole(int to, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(to, bytes.data(), bytes.size());
    if (size < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(size));
  }
  return true;
}

int exchange(const BrokerFrame& request, int input, int output) {
  const int daemon = ::socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address{AF_INET, htons(kBrokerPort), {::inet_addr(kDaemonAddress)}};
  if (::connect(daemon, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
    return complain("the daemon cannot be reached");
  BasicFrameReader<BrokerMessage> frames(kMaxFrameFromDaemon);
  std::string unsent = request.bytes();
  while (true) {
    std::array<pollfd, 2> ready = {{{daemon, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0},
                                    {unsent.empty() ? input : -1, POLLIN, 0}}};
    if (::poll(ready.data(), ready.size(), -1) < 0) continue;
    if (ready[1].revents != 0) {
      unsent = next_bytes(input);
      if (unsent.empty()) input = -1;
      if (unsent.empty()) ::shutdown(daemon, SHUT_WR);
    }
    if (!unsent.empty()) {
      const ssize_t size = ::send(daemon, unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      unsent.erase(0, size >= 0 ? static_cast<size_t>(size) : errno == EAGAIN ? 0 : unsent.size());
    }
    if ((ready[0].revents & ~POLLOUT) == 0) continue;
    const std::string bytes = next_bytes(daemon);
    if (bytes.empty()) return complain("the connection was cut");
    frames.feed(bytes);
    while (const std::optional<BrokerFrame> frame = frames.next()) {
      if (frame->type == BrokerMessage::exit) return static_cast<int>(frame->id);
      if (!write_whole(frame->type == BrokerMessage::out ? output : STDERR_FILENO, frame->body)) return kFailed;
    }
  }
}

std::string word_after(const Words& words, std::string_view option) {
  const auto found = std::find(words.begin(), words.end() - 1, option);
  return found == words.end() - 1 ? "" : *(found + 1);
}

bool is_held(const std::string& key) {
  const std::string spellings = "\n" + next_bytes(::open(kSigningKeyFile, O_RDONLY | O_CLOEXEC));
  return !key.empty() && spellings.find("\n" + key + "\n") != spellings.npos;
}

// Verifying needs no key, and a key of the sandbox's own needs no daemon.
int run_real(const char* program, const Words& words) {
  std::vector<char*> argv = {const_cast<char*>(program)};
  for (size_t at = 1; at < words.size(); ++at) argv.push_back(const_cast<char*>(words[at].c_str()));
  argv.push_back(nullptr);
  ::execvp(program, argv.data());
  return complain((std::string(program) + " is not installed").c_str());
}

}  // namespace

int run_git_helper(const Words& arguments) {
  const std::string& name = arguments[0];
  if (name.ends_with("/gpg")) {
    if (!is_held(word_after(arguments, "-bsau"))) return run_real("gpg", arguments);
    return exchange(BrokerFrame::of(BrokerMessage::sign, 0, {"openpgp"}), STDIN_FILENO, STDOUT_FILENO);
  }
  if (name.ends_with("/ssh-keygen")) {
    if (word_after(arguments, "-Y") != "sign" || !is_held(word_after(arguments, "-f")))
      return run_real("ssh-keygen", arguments);
    const int object = ::open(arguments.back().c_str(), O_RDONLY);
    const int signature = ::creat((arguments.back() + ".sig").c_str(), 0600);
    if (object < 0 || signature < 0) return complain("the file to sign cannot be opened");
    return exchange(BrokerFrame::of(BrokerMessage::sign, 0, {"ssh"}), object, signature);
  }
  if (arguments.size() < 3) return complain("git runs this as: ssh [-p PORT] HOST COMMAND");
  const char* protocol = std::getenv("GIT_PROTOCOL");
  const Words fields = {arguments[arguments.size() - 2], word_after(arguments, "-p"), arguments.back(),
                        protocol != nullptr ? protocol : ""};
  return exchange(BrokerFrame::of(BrokerMessage::ssh, 0, fields), STDIN_FILENO, STDOUT_FILENO);
}

}  // namespace interlock::sandbox::guest
