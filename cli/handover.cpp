#include "cli/handover.h"

#include <sys/mman.h>

#include <cstdio>

#include "base/os/process.h"

namespace interlock::cli {
namespace {

constexpr size_t kMaxHandedBytes = 16 << 20;

}  // namespace

// The home, "json" or nothing, and then names and values, with a NUL between any two: no argument can hold one.
Failure hand_over(std::string_view program, const Invocation& given) {
  Strings words = {given.home.path, given.json ? "json" : ""};
  for (const auto& [name, values] : given.given) {
    for (const std::string& value : values) words.insert(words.end(), {name, value});
  }
  std::string path = sibling_program(program);
  std::string command(split(given.command, ' ').back());
  const Fd file(::memfd_create("arguments", 0));
  if (file && write_all(file.get(), join(words, std::string_view("\0", 1))) && ::lseek(file.get(), 0, SEEK_SET) == 0) {
    std::string descriptor = std::to_string(file.get());
    const std::array<char*, 4> argv = {path.data(), command.data(), descriptor.data(), nullptr};
    ::execv(path.c_str(), argv.data());
  }
  return system_failure("start", path);
}

Result<Invocation> take_over(std::string_view descriptor) {
  const Fd file(static_cast<int>(parse_count(descriptor).value_or(-1)));
  TRY_SET(const std::string bytes, read_all(file.get(), kMaxHandedBytes, "the arguments"));
  const std::vector<std::string_view> words = split(bytes, '\0');
  if (words.size() < 2) return invalid("this program is started by `interlock`");
  Invocation given{{std::string(words[0])}, !words[1].empty()};
  for (size_t i = 2; i + 1 < words.size(); i += 2) given.given[std::string(words[i])].emplace_back(words[i + 1]);
  return given;
}

int exit_code_of(const Result<int>& done) {
  if (done) return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? *done : kCouldNot;
  complain(done.error().message);
  return done.error().kind == Error::Kind::invalid ? kBadUsage : kCouldNot;
}

}  // namespace interlock::cli
