// The request that tells each kind of endpoint the news, and what its answer means. These are pure functions.
#pragma once

#include "approvals/notify/notice.h"
#include "approvals/notify/target.h"
#include "net/curl/http_client.h"

namespace interlock::approvals::notify {

struct Message {
  std::string id;  // the same on every attempt
  Notice notice;
  int64_t count = 1;  // of the notices that it stands for, of which `notice` is the latest
};

// `console` is the base of the links, and may be empty. The notice's `tool` must no longer be the agent's own text.
net::ClientRequest request_for(const Target& target, const Message& message, std::string_view console, Millis now);

struct Attempt {
  enum class Outcome { delivered, failed, gone };
  Outcome outcome = Outcome::failed;
  std::string error;  // quotes nothing secret
  Millis retry_after = 0;
};

Attempt attempt_of(NotifyFormat format, const Result<net::ClientResponse>& response);

}  // namespace interlock::approvals::notify
