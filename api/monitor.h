// Metrics in Prometheus's text format, and the health check. docs/operations.md describes both.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "net/http/http_server.h"
#include "net/rpc/rpc_server.h"

namespace interlock::api {

class Monitor {
 public:
  // With a `socket`, it serves /metrics and /healthz there, to anyone who can connect.
  Monitor(net::Loop& loop, engine::Engine& engine, Fd socket);

  // Adds the operator's `metrics` and `health`.
  net::Methods with_methods(net::Methods methods);

 private:
  void route(const net::HttpRequest& request, const net::Exchange& exchange);
  std::string metrics() const;
  // Whether a call could be recorded now. All who ask meanwhile share one look, so that asking cannot flood the log.
  void probe(Reply<void> reply);

  engine::Engine& engine_;
  Millis started_ = wall_clock();
  std::vector<Reply<void>> probing_;
  std::optional<net::HttpServer> server_;
};

}  // namespace interlock::api
