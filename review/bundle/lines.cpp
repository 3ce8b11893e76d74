#include "review/bundle/lines.h"

#include <fcntl.h>
#include <unistd.h>

#include "review/bundle/format.h"

namespace interlock::review {
namespace {

constexpr size_t kBundleReadBytes = 256 << 10;
// Room for the largest payload, in base64.
constexpr size_t kMaxBundleLineBytes = 256 << 20;

}  // namespace

Result<BundleLines> BundleLines::open(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("read", path);
  return BundleLines(path, std::move(file));
}

Result<bool> BundleLines::fill() {
  buffer_.resize(kBundleReadBytes);
  const ssize_t count = ::read(file_.get(), buffer_.data(), buffer_.size());
  if (count < 0) return unavailable("{}", system_failure("read", path_).value().message);
  buffer_.resize(count);
  used_ = 0;
  return count > 0;
}

Result<void> BundleLines::advance() {
  if (!line_.empty()) digest_ = bundle_digest(digest_, line_);
  line_.clear();
  for (bool more = true; more && line_.empty();) {
    ++number_;
    size_t end = 0;
    while (more && (end = buffer_.find('\n', used_)) == std::string::npos) {
      line_.append(buffer_, used_);
      if (line_.size() > kMaxBundleLineBytes) return invalid("line {} is longer than any in a bundle", number_);
      TRY_SET(more, fill());
    }
    if (more) line_.append(buffer_, used_, end - used_), used_ = end + 1;
    if (!is_utf8(line_)) return invalid("line {} of {} is not UTF-8; save it as UTF-8", number_, path_);
    line_ = std::string(trim(number_ == 1 ? without_bom(line_) : line_));
  }
  return {};
}

}  // namespace interlock::review
