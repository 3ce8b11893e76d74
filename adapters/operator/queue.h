// Pending requests, from the daemon or from a fleet's database.
#pragma once

#include "model/home.h"
#include "model/people/vote.h"
#include "model/records/calls.h"
#include "net/unix/rpc_client.h"

namespace interlock::adapters {

// As `approvals.list` gives it.
struct PendingRequest {
  std::string id;
  int64_t record = 0;
  std::optional<std::string> host;  // in a fleet
  std::string session;
  std::string call;
  std::string reason;
  std::string expires;
  Risk risk;
  Strings destinations;
  int64_t more_destinations = 0;
  Json view;  // all that was given

  void fields(auto& f) {
    f.always("id", id, "record", record, "host", host, "session", session, "call", call, "reason", reason, "expires",
             expires, "risk", risk, "destinations", destinations, "more_destinations", more_destinations);
  }
};
using PendingRequests = std::vector<PendingRequest>;

// As `approvals.show` gives it.
struct ShownRequest {
  std::string id;
  Ballot ballot;
  Strings offers;   // the kinds of grant that may come with an approval
  Json view;        // all that was given
  Strings answers;  // the kinds of lasting answer that may
};

struct QueueEvent {
  enum class Kind {
    opened,
    voted,  // and `request` is still pending
    closed,
    stops_changed,
    policy_changed,
    people_changed,
    left_out_changed,
    missed,  // events of any kind
  };
  Kind kind;
  std::string request;
};
using QueueEvents = std::vector<QueueEvent>;

// Where requests wait and votes go. It speaks as the operator's socket does.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  // The `approvals.*` methods, `whoami` and `stop`.
  virtual Result<Json> ask(std::string_view method, Json params) = 0;
  // Starts following afresh. When the descriptor is readable, there may be `news`.
  virtual Result<int> follow() = 0;
  // It does not wait for any.
  virtual Result<QueueEvents> news() = 0;
  // Whether it can stop agents and reveal secrets.
  virtual bool is_daemon() const = 0;
  // Why calls that are waiting are not listed, in sentences.
  virtual Strings left_out() const { return {}; }

  // In pages, so that a long queue keeps no call waiting.
  Result<PendingRequests> pending(int64_t after = 0);
  Result<ShownRequest> show(const std::string& id, bool reveal = false);
  Result<Json> vote(bool approve, Json params);
};

class DaemonRequests final : public RequestSource {
 public:
  explicit DaemonRequests(Home home);

  Result<Json> ask(std::string_view method, Json params) override;
  Result<int> follow() override;
  Result<QueueEvents> news() override;
  bool is_daemon() const override { return true; }

 private:
  Home home_;
  std::optional<net::RpcClient> followed_;
};

// The pending requests, kept up to date. After an error it is closed and empty, and may be opened again.
class LiveQueue {
 public:
  explicit LiveQueue(RequestSource& source) : source_(source) {}

  Result<void> open();
  void close();
  bool is_open() const { return descriptor_ >= 0; }
  // When this is readable, call `update`. It is -1 while the queue is closed.
  int descriptor() const { return descriptor_; }
  Result<QueueEvents> update();

  // Oldest first.
  const PendingRequests& requests() const { return requests_; }

 private:
  Result<void> fetch_new();

  RequestSource& source_;
  int descriptor_ = -1;
  PendingRequests requests_;
};

}  // namespace interlock::adapters
