#include "review/bundle/lines.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text/saved_text.h"
#include "review/bundle/format.h"

namespace interlock::review {
namespace {

constexpr size_t kBundleReadBytes = 256 << 10;
// Room for the largest payload, in base64.
constexpr size_t kMaxBundleLineBytes = 256 << 20;
// Windows PowerShell saves what it redirects as UTF-16, which is read whole.
constexpr size_t kMaxWideBundleBytes = 512 << 20;

}  // namespace

Result<BundleLines> BundleLines::open(const std::string& path) {
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("read", path);
  BundleLines lines(path, std::move(file));
  TRY(lines.fill());
  if (lines.buffer_.starts_with("\xff\xfe") || lines.buffer_.starts_with("\xfe\xff")) {
    TRY_SET(const std::string rest, read_all(lines.file_.get(), kMaxWideBundleBytes, path));
    TRY_SET(lines.buffer_, decode_saved(lines.buffer_ + rest));
  }
  lines.used_ = lines.buffer_.size() - without_bom(lines.buffer_).size();
  return lines;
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
    line_ = std::string(trim(line_));
  }
  return {};
}

}  // namespace interlock::review
