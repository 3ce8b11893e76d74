// The one-time links that let a browser enrol. They are kept in memory only, so a restart ends them.
#pragma once

#include <sys/types.h>

#include <deque>

#include "base/crypto/crypto.h"
#include "base/time/time.h"

namespace interlock::console {

class Links {
 public:
  static constexpr Millis kLasts = 10 * kMinute;

  struct Link {
    uid_t issuer = 0;
    std::string approver;  // whose key the browser's becomes
  };

  // What follows the console's URL. It holds two secrets: a pass that only fetches the page, in the query, and the code
  // that enrols, in the fragment, which reaches no proxy's log.
  std::string issue(Link link);
  bool has_pass(std::string_view pass) const;
  std::optional<Link> find(std::string_view code) const;
  // A link is taken while its browser is being enrolled, so that no other can use it, and given back if that fails.
  void set_taken(std::string_view code, bool is_taken);
  void use_up(std::string_view code);
  void end_those_for(const std::string& approver);

 private:
  struct Entry {
    Link link;
    Digest pass;
    Digest code;
    Millis expires = 0;
    bool is_taken = false;
  };

  const Entry* live(Digest Entry::* secret, std::string_view given) const;

  std::deque<Entry> entries_;  // oldest first
};

}  // namespace interlock::console
