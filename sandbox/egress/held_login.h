// A subscription's login, which stays in the user's own file. That is read at each use, since an agent outside may have
// refreshed it.
#pragma once

#include "base/json/json.h"
#include "sandbox/egress/dial.h"

namespace interlock::sandbox {

struct HeldLogin {
  Login login;
  uid_t user = 0;

  // `name` is OAuth's.
  Result<std::string> token(std::string_view name) const;
  // Saves the tokens in a server's answer to a refresh, and returns that answer with stand-ins for them.
  Result<Json> take(Json answer) const;
};

struct RefreshRequest {
  HeldLogin held;
  Url url;
  ConnectionDecision decision;
  std::string authorities;
  std::string bytes;
  std::string token;  // that they spend
};

struct RefreshAnswer {
  int status = 0;
  std::string body;
};

// It goes on if the sandbox ends meanwhile. The server may have spent the old token, and the user would be logged out
// if the new one were not saved. It fails if another agent is refreshing the same login, or just has: a server that
// sees a token twice takes it for stolen.
void refresh_login(net::Loop& loop, RefreshRequest request, Reply<RefreshAnswer> done);

}  // namespace interlock::sandbox
