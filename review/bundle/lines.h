// Reads a bundle a line at a time, also if it has gained CRLF or a byte-order mark on its way.
#pragma once

#include "base/crypto/crypto.h"
#include "base/os/files.h"

namespace interlock::review {

class BundleLines {
 public:
  static Result<BundleLines> open(const std::string& path);

  // Blank lines are passed over. An `invalid` error is a fault of the file's.
  Result<void> advance();
  // Empty at the end of the file.
  std::string_view word() const { return std::string_view(line_).substr(0, line_.find(' ')); }
  std::string_view value() const { return std::string_view(line_).substr(std::min(word().size() + 1, line_.size())); }
  int64_t number() const { return number_; }
  // Of the lines before this one.
  const Digest& digest() const { return digest_; }

 private:
  BundleLines(std::string path, Fd file) : path_(std::move(path)), file_(std::move(file)) {}
  Result<bool> fill();

  std::string path_;
  Fd file_;
  std::string buffer_;
  size_t used_ = 0;
  std::string line_;
  int64_t number_ = 0;
  Digest digest_{};
};

}  // namespace interlock::review
