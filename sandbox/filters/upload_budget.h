// Counts what a session sends to strangers. Pure.
//
// Reading a page sends bytes too, and inside TLS nothing tells a request from a piece of a file. So there are two
// counts: a small one for whatever is larger than a request, which stops an upload at once, and a larger one for the
// requests themselves, which stops an upload that is cut into pieces of their size.
#pragma once

#include <set>

#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

// Of all of a session's connections.
class UploadBudget {
 public:
  static constexpr Sent kLimit{.requests = 2 << 20, .uploads = 64 << 10};

  // Only the first call counts, since from then on this knows better.
  void resume(Sent earlier);
  const Sent& sent() const { return sent_; }
  // The count, if it has changed enough to be stored again. With `is_last`, any change is enough.
  std::optional<Sent> take_unstored(bool is_last);

 private:
  friend class Meter;

  Sent sent_;
  std::optional<Sent> stored_;
  int64_t received_ = 0;                      // too little as yet to earn a byte
  std::set<std::string, std::less<>> lines_;  // of heads that have been counted
};

// Of one tunnel, or of one request that the proxy reads. What has no room is not counted, and must not be sent.
class Meter {
 public:
  enum class Kind {
    tunnel,
    request,
    git_fetch,  // its requests grow with the repository's references
  };

  Meter(UploadBudget& budget, Kind kind, const Metering& metering);

  // `head` is a request's, or a tunnel's host, whose look-up is a message too. There must also be room for `body`,
  // which is counted as it is sent.
  [[nodiscard]] bool open(std::string_view head, uint64_t body);
  // The tunnel begins with a TLS hello of this size.
  void expect_hello(size_t bytes);
  [[nodiscard]] bool send(uint64_t bytes);
  void received(uint64_t bytes);

  // What the session's count would have come to when there was last no room.
  uint64_t wanted() const { return wanted_; }
  // The transfer has been allowed, so it costs the session nothing. If a person allowed it, the session starts afresh.
  void release(bool is_approved);

 private:
  Sent cost_of(int64_t bytes, int64_t allowance) const;
  bool has_room(Sent cost);

  UploadBudget& budget_;
  bool counts_requests_;
  int64_t turn_ = 0;   // may be sent as a request, and is renewed by each answer
  int64_t spare_ = 0;  // likewise, but only once
  int64_t uploaded_ = 0;
  uint64_t wanted_ = 0;
};

}  // namespace interlock::sandbox
