#pragma once

#include "net/loop/loop.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

// A port of the host's loopback that leads into a sandbox. Its opening is judged, and it takes no visitor until that
// is recorded. Dropping it closes the port, and records that.
class Publication : public std::enable_shared_from_this<Publication> {
 public:
  // `take` returns false, and leaves the visitor's socket alone, if there is no room for it now.
  using Take = std::function<bool(const ProxyRequest& request, Fd& visitor)>;

  static Result<std::shared_ptr<Publication>> open(net::Loop& loop, std::shared_ptr<Supervisor> supervisor,
                                                   uint16_t port, Take take);
  ~Publication();
  Publication(const Publication&) = delete;
  Publication& operator=(const Publication&) = delete;

  uint16_t port() const { return request_.to.port; }

 private:
  Publication(net::Loop& loop, std::shared_ptr<Supervisor> supervisor, Endpoint at, Fd socket, Take take);
  void decided(const Result<ConnectionDecision>& decision);
  void accept();

  std::shared_ptr<Supervisor> supervisor_;
  ProxyRequest request_;
  Take take_;
  std::optional<net::Watch> socket_;
  net::Timer retry_;
  Fd visitor_;  // who waits for room
  std::optional<ConnectionDecision> decision_;
};

}  // namespace interlock::sandbox
