#pragma once

#include <deque>

#include "adapters/transcripts/formats.h"
#include "adapters/transcripts/lines.h"

namespace interlock::transcripts {

// What could not be read, and so is missing from every figure.
struct Gaps {
  size_t lines = 0;
  size_t files = 0;
  std::string first;  // where and why

  void note(size_t& count, std::string what) {
    ++count;
    if (first.empty()) first = std::move(what);
  }
};

// The steps of one file, of either host.
class Transcript {
 public:
  explicit Transcript(const std::string& path) : path_(path), lines_(path) {}

  // Nothing at the end. It passes over what it cannot read, and notes that in `gaps`.
  std::optional<Step> next(Gaps& gaps);

 private:
  Result<Steps> steps_of(const Lines::Line& line);

  std::string path_;
  Lines lines_;
  CodexRollout codex_;
  std::deque<Step> ready_;
  Millis time_ = 0;  // of the latest line that has one
};

}  // namespace interlock::transcripts
