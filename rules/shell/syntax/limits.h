// The bounds on understanding one line. Passing one cuts the line short, which holds it, except where a comment says
// otherwise.
#pragma once

#include <cstddef>

namespace interlock::rules::shell {

constexpr size_t kMaxLineBytes = 1 << 20;
constexpr size_t kMaxSyntaxDepth = 48;
constexpr size_t kMaxSyntaxNodes = 50'000;
constexpr size_t kMaxWalkDepth = 160;  // syntax, wrappers, functions and nested shells together
constexpr size_t kMaxParts = 2'000;
constexpr size_t kMaxFields = 10'000;  // of one command
constexpr size_t kMaxVariables = 256;
constexpr size_t kMaxWork = 32 << 20;  // see Budget

constexpr size_t kMaxGlobEntries = 500'000;  // looked at for one line
constexpr size_t kMaxFolders = 16;           // that the shell may be in

// Past these, one field stands for all the values.
constexpr size_t kMaxGlobMatches = 512;  // of one glob
constexpr size_t kMaxLoopPasses = 64;    // of nested for loops

// What is left for one line. Loops, functions and variables multiply work, so every step and every copy is paid for.
// A unit is about one byte copied.
class Budget {
 public:
  static constexpr size_t kStep = 256;

  // False once nothing is left, and from then on.
  bool spend(size_t units) {
    work_ = units < work_ ? work_ - units : 0;
    return work_ > 0;
  }
  void exhaust() { work_ = 0; }
  bool exhausted() const { return work_ == 0; }

  // If this is true, the caller calls leave() when it is done.
  bool enter() {
    if (depth_ >= kMaxWalkDepth) exhaust();
    if (!spend(kStep)) return false;
    ++depth_;
    return true;
  }
  void leave() { --depth_; }

  size_t glob_entries = kMaxGlobEntries;

 private:
  size_t work_ = kMaxWork;
  size_t depth_ = 0;
};

}  // namespace interlock::rules::shell
