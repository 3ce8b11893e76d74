#pragma once

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::transcripts {

constexpr size_t kMaxLineBytes = 64 << 20;

// The lines of a file of any size. It keeps no descriptor open, since thousands of files may be read side by side.
class Lines {
 public:
  struct Line {
    std::string text;  // empty if it is too long
    bool is_too_long = false;
  };

  explicit Lines(std::string path) : path_(std::move(path)) {}

  // Nothing at the end of the file.
  Result<std::optional<Line>> next();
  // Of the latest line, from 1.
  size_t number() const { return number_; }

 private:
  Result<void> refill();

  std::string path_;
  std::string buffer_;
  size_t used_ = 0;     // of the buffer
  int64_t offset_ = 0;  // in the file, of what follows the buffer
  size_t number_ = 0;
};

}  // namespace interlock::transcripts
