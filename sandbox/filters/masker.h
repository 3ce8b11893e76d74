// Hides secrets in what a server sends back. Pure.
#pragma once

#include <array>

#include "base/text/text.h"

namespace interlock::sandbox {

// Overwrites each value with as many asterisks, so that no length changes. It finds a value in either case, in hex,
// anywhere within base64 of either alphabet, and with any of its bytes escaped as in a URL, JSON or HTML.
class Masker {
 public:
  // Each is printable ASCII.
  explicit Masker(const Strings& values);

  // Takes the next piece of a stream, and returns what can be shown so far. How much waits for the next piece depends
  // on where the last line ends and on the values' sizes, never on whether it looks like the start of a value: an agent
  // that could have its own text echoed would otherwise learn a value byte by byte from the delays.
  std::string pass(std::string_view bytes);
  // The rest. Another stream may follow.
  std::string finish() { return release(waiting_.size()); }

 private:
  struct Form {
    std::string folded;
    bool is_base64 = false;  // then its neighbours hold a few bits of the value too
  };

  void add(std::string_view text, bool is_base64);
  void mask_at(size_t start);
  std::string release(size_t size);

  std::vector<Form> forms_;
  std::array<std::vector<uint16_t>, 256> starting_with_;  // the forms that a byte may be the start of
  size_t widest_ = 0;                                     // that a form can be, once escaped
  std::string waiting_;
  std::string shown_;  // the same, with what is masked so far
};

}  // namespace interlock::sandbox
