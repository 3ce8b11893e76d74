// Metrics in Prometheus's text format, and the health check. docs/operations.md describes both.
#pragma once

#include "api/operator/request.h"
#include "net/http/http_server.h"
#include "sandbox/pool/pool.h"

namespace interlock::api {

class Monitor {
 public:
  // With a `socket`, it serves /metrics and /healthz there, to anyone who can connect.
  Monitor(net::Loop& loop, const engine::LoopState& state, engine::Journal& journal, sandbox::Pool& pool, Fd socket);

  // Adds the operator's `metrics` and `health`.
  void add_methods(OperatorMethods& methods);

 private:
  void route(const net::HttpRequest& request, const net::Exchange& exchange);
  std::string metrics() const;
  // Whether a call could be recorded now. All who ask meanwhile share one look, so that asking cannot flood the log.
  void probe(Reply<void> reply);

  const engine::LoopState& state_;
  engine::Journal& journal_;
  sandbox::Pool& pool_;
  Millis started_ = wall_clock();
  std::vector<Reply<void>> probing_;
  std::optional<net::HttpServer> server_;
};

}  // namespace interlock::api
