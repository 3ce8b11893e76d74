#include "rules/shell/words/small_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/path_overlay.h"

namespace interlock::rules::shell {

constexpr size_t kMaxSmallFileBytes = 256 << 10;

std::optional<std::string> read_regular(const std::string& path) {
  struct stat status{};
  const std::string target = PathOverlay::target_of(path);
  if (::stat(target.c_str(), &status) != 0) return exists(path) ? std::nullopt : std::optional<std::string>("");
  if (!S_ISREG(status.st_mode)) return {};
  const Fd file(::open(target.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  if (static_cast<size_t>(status.st_size) > kMaxSmallFileBytes) return {};
  std::string text(status.st_size, '\0');
  if (::read(file.get(), text.data(), text.size()) != status.st_size) return {};
  return text;
}

}  // namespace interlock::rules::shell
