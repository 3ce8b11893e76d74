#include "sandbox/guest/execute.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "sandbox/guest/flow.h"

namespace interlock::sandbox::guest {
namespace {

using PathBuffer = std::array<char, PATH_MAX>;

bool is_program(const char* path) {
  struct stat status{};
  return ::stat(path, &status) == 0 && S_ISREG(status.st_mode) && ::access(path, X_OK) == 0;
}

bool search_path(const char* name, char** environment, PathBuffer& found) {
  std::string_view folders;
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with("PATH=")) folders = *environment + std::strlen("PATH=");
  }
  for (size_t start = 0, end = 0; start <= folders.size(); start = end + 1) {
    end = std::min(folders.find(':', start), folders.size());
    const std::string_view folder = end > start ? folders.substr(start, end - start) : ".";
    std::snprintf(found.data(), found.size(), "%.*s/%s", static_cast<int>(folder.size()), folder.data(), name);
    if (is_program(found.data())) return true;
  }
  return false;
}

// Leaves `name` empty if the file has none.
void read_interpreter(int file, PathBuffer& name) {
  constexpr size_t kLongestLine = 256;  // of which the kernel takes notice
  std::array<char, kLongestLine + 1> head{};
  if (::pread(file, head.data(), kLongestLine, 0) < 0) return;
  if (std::string_view(head.data()).starts_with("#!")) {
    const char* start = &head[2] + std::strspn(&head[2], " \t");
    std::memcpy(name.data(), start, std::strcspn(start, " \t\n"));
    return;
  }
  Elf64_Ehdr header{};
  std::memcpy(&header, head.data(), sizeof(header));
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  for (size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr part{};
    if (::pread(file, &part, sizeof(part), static_cast<off_t>(header.e_phoff + index * sizeof(part))) <= 0) return;
    if (part.p_type != PT_INTERP) continue;
    if (::pread(file, name.data(), std::min(part.p_filesz, name.size() - 1), static_cast<off_t>(part.p_offset)) < 0)
      name[0] = '\0';
    return;
  }
}

void execute_in_shell(char** argv, char** environment) {
  argv[0] = const_cast<char*>("bash");
  ::execve("/bin/bash", argv, environment);
  argv[0] = const_cast<char*>("/bin/sh");
  ::execve(argv[0], argv, environment);
}

}  // namespace

void give_up(const char* subject, const char* why, int code) {
  ::dprintf(STDERR_FILENO, "interlock: %s: %s\n", subject, why);
  ::_exit(code);
}

bool name_missing_interpreter(const char* path) {
  const Descriptor file(::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  PathBuffer name{};
  if (file) read_interpreter(file.get(), name);
  if (name[0] == '\0' || ::access(name.data(), F_OK) == 0) return false;
  if (std::string_view(name.data()).ends_with('\r')) {
    ::dprintf(STDERR_FILENO, "interlock: %s: its #! line ends in a carriage return; give it Unix line ends\n", path);
  } else {
    ::dprintf(
        STDERR_FILENO,
        "interlock: %s: its interpreter %s is not in the sandbox; if the host has it, add its folder to `folders` "
        "under [sandbox]\n",
        path, name.data());
  }
  return true;
}

void execute(char** argv, char** environment) {
  const char* name = argv[0];
  if (*name == '\0') {
    execute_in_shell(argv, environment);
    give_up("/bin/sh", std::strerror(errno), 127);
  }
  PathBuffer found{};
  const bool is_path = std::strchr(name, '/') != nullptr;
  if (!is_path && !search_path(name, environment, found)) give_up(name, "command not found", 127);
  char* path = is_path ? argv[0] : found.data();
  ::execve(path, argv, environment);
  const int error = errno;
  if (name_missing_interpreter(path)) ::_exit(127);
  if (error == ENOEXEC) {
    argv[0] = path;
    execute_in_shell(argv - 1, environment);
  }
  give_up(name, error == ENOENT ? "command not found" : std::strerror(error), error == ENOENT ? 127 : 126);
}

}  // namespace interlock::sandbox::guest
