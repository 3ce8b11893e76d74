#include "adapters/transcripts/lines.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/os/files.h"

namespace interlock::transcripts {

Result<void> Lines::refill() {
  constexpr size_t kBufferBytes = 64 << 10;
  const Fd file(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  buffer_.resize(kBufferBytes);
  const ssize_t size = file ? ::pread(file.get(), buffer_.data(), buffer_.size(), offset_) : -1;
  if (size < 0) return system_failure("read", path_);
  buffer_.resize(size);
  offset_ += size;
  used_ = 0;
  return {};
}

Result<std::optional<Lines::Line>> Lines::next() {
  Line line;
  while (true) {
    if (used_ == buffer_.size()) TRY(refill());
    if (buffer_.empty() && line.text.empty() && !line.is_too_long) return std::optional<Line>();
    const size_t end = std::min(buffer_.find('\n', used_), buffer_.size());
    line.is_too_long = line.is_too_long || line.text.size() + (end - used_) > kMaxLineBytes;
    line.is_too_long ? line.text.clear() : void(line.text.append(buffer_, used_, end - used_));
    used_ = std::min(end + 1, buffer_.size());
    if (end < buffer_.size() || buffer_.empty()) break;
  }
  ++number_;
  return std::optional(std::move(line));
}

}  // namespace interlock::transcripts
