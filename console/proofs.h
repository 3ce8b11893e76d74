// How a browser shows that it holds a key. Whether that key is enrolled is for the caller to ask.
#pragma once

#include <set>

#include "base/crypto/crypto.h"
#include "base/time/steady_time.h"
#include "net/http/http_server.h"

namespace interlock::console {

// Each call is signed, together with a recent challenge from this run of the daemon, and is accepted once.
// Times are those of `steady_time`.
class SignedCalls {
 public:
  // "TIME.TAG". Making one stores nothing, so anybody may have one.
  std::string challenge(Millis now) const;
  // The public key, in base64, that signed `request`.
  Result<std::string> signer(const net::HttpRequest& request, Millis now) const;
  // Refuses a request that was spent before. This stores something, so it is only for a signer who is known.
  Result<void> spend(const net::HttpRequest& request, Millis now);

 private:
  SecretKey secret_ = SecretKey::random();
  std::set<std::pair<Millis, Digest>> spent_;  // by the challenge's time
  Millis forgotten_ = 0;                       // calls with older challenges may be missing from `spent_`
};

// A page pass is "KEY.SIGNATURE" over a fixed text. It is kept in a cookie, which other programs on the same host can
// come by, so it fetches the page's static files and nothing else. Gives the key, or "" if the pass is not right.
std::string page_pass_signer(std::string_view pass);

}  // namespace interlock::console
