// Pending requests, from the daemon or from a fleet's database.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/home.h"
#include "net/unix/rpc_client.h"

namespace interlock::cli {

// Where requests wait and votes go. It speaks as the operator's socket does.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  // The `approvals.*` methods, `whoami` and `stop`.
  virtual Result<Json> ask(std::string_view method, Json params) = 0;
  // Starts following afresh. When the descriptor is readable, there may be `news`.
  virtual Result<int> follow() = 0;
  // Envelopes, without waiting for any. A null one stands for some that were missed.
  virtual Result<Json::Array> news() = 0;
  // Whether it can stop agents and reveal secrets.
  virtual bool is_daemon() const = 0;
  // Why calls that are waiting are not listed, in sentences.
  virtual Strings left_out() const { return {}; }
};

class DaemonRequests final : public RequestSource {
 public:
  explicit DaemonRequests(Home home) : home_(std::move(home)) {}

  Result<Json> ask(std::string_view method, Json params) override;
  Result<int> follow() override;
  Result<Json::Array> news() override;
  bool is_daemon() const override { return true; }

 private:
  Home home_;
  std::optional<net::RpcClient> followed_;
};

// In pages, so that a long queue keeps no call waiting.
Result<Json::Array> pending_requests(RequestSource& source, int64_t after = 0);

// Where a listed request is aimed, as in "a.example, b.example and 2 more". Empty if it names no destination.
std::string destinations_of(const Json& request);

class LiveQueue {
 public:
  static Result<LiveQueue> open(RequestSource& source);

  // When this is readable, call `update`.
  int descriptor() const { return descriptor_; }
  // Returns the envelopes of what has happened.
  Result<Json::Array> update();

  // Oldest first.
  const Json::Array& requests() const { return requests_; }

 private:
  LiveQueue(RequestSource& source, int descriptor) : source_(&source), descriptor_(descriptor) {}
  Result<void> fetch_new();

  RequestSource* source_;
  int descriptor_;
  Json::Array requests_;
};

}  // namespace interlock::cli
