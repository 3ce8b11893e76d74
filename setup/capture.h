// Running someone else's program for its answer.
#pragma once

#include "base/os/process.h"
#include "base/time/time.h"

namespace interlock::setup {

struct Captured {
  std::optional<int> code;  // none if its time ran out
  std::string out;
  std::string err;
};

// A shell line that has been started. Dropping it kills the line's processes.
class Capture {
 public:
  // `variables` are NAME=VALUE, in place of or beside our own.
  static Result<Capture> start(const std::string& line, const std::string& folder, std::string_view input,
                               const Strings& variables, Millis timeout);
  Capture(Capture&&) = default;
  ~Capture();

  Captured finish();

 private:
  Capture(Child child, Fd out, Fd err, Millis deadline)
      : child_(std::move(child)), out_(std::move(out)), err_(std::move(err)), deadline_(deadline) {}

  Child child_;
  Fd out_;
  Fd err_;
  Millis deadline_;
};

}  // namespace interlock::setup
