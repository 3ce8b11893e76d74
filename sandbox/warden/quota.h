#pragma once

#include <cstdint>
#include <string>

namespace interlock::sandbox::warden {

// Keeps a folder near a size. It adds up what is written, and measures the folder only when that says it may be full.
class Quota {
 public:
  Quota(std::string folder, int64_t cap);

  bool admit(int64_t bytes);
  void note_removal() { is_full_ = false; }

 private:
  std::string folder_;
  int64_t cap_;
  int64_t room_;  // until it is next measured
  bool is_full_ = false;
};

}  // namespace interlock::sandbox::warden
