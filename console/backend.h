// What a console stands in front of: the daemon, or an approver's view of a fleet.
#pragma once

#include <sys/types.h>

#include <map>

#include "base/reply.h"
#include "model/people/roster.h"
#include "net/http/http_server.h"

namespace interlock::console {

// Each `key` is that of a browser which has proved that it holds it.
struct Backend {
  using Method = std::function<void(const Json& params, const std::string& key, const Reply<Json>& reply)>;
  // `issuer` is the user who asked for the link that the browser came by.
  using Enrol = std::function<void(uid_t issuer, const std::string& approver, const std::string& key,
                                   const std::string& label, const Reply<Json>& reply)>;
  using RunTask = std::function<void(const std::string& key, const Json& request, const net::Exchange& exchange,
                                     const Reply<Json>& refuse)>;

  std::function<const Approver*(std::string_view key)> holder_of;
  std::function<bool()> is_stopping;
  std::map<std::string, Method, std::less<>> methods;  // each at POST /api/NAME
  Enrol enrol;
  RunTask run_task;  // may be empty
};

}  // namespace interlock::console
