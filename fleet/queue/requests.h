// An approver's half of the fleet's queue. It shows only what a pinned host has signed, and believes nothing else that
// the database says.
#pragma once

#include "adapters/operator/voter.h"
#include "fleet/verify/pins.h"

namespace interlock::fleet {

// A summary's `record` is its place in this queue, and its `host_record` the record in its host's log.
class FleetRequests final : public adapters::RequestSource {
 public:
  FleetRequests(Address address, Pins pins, adapters::Voter voter);

  Result<Json> ask(std::string_view method, Json params) override;
  Result<int> follow() override;
  Result<adapters::QueueEvents> news() override;
  bool is_daemon() const override { return false; }
  Strings left_out() const override { return left_out_; }

  const adapters::Voter& voter() const { return voter_; }

 private:
  struct Waiting {
    int64_t host = 0;
    std::string version;
    std::string name;  // the host's
    audit::VerifierKey host_key;
    Json summary;
    std::string id;
    int64_t place = 0;
  };

  Result<void> connect();
  Result<Json> answer(std::string_view method, const Json& params);
  Result<void> refresh();
  Result<Strings> hosts_that_do_not_know_me();
  // An `invalid` error says why it is left out.
  Result<Waiting> open_summary(const Table& rows, int row);
  void admit(Waiting waiting);
  Result<const Waiting*> find(const Json& params) const;
  Json list(const Json& params) const;
  Result<Json> open_details(const Json& params);
  Result<Json> send_vote(bool approve, const Json& params);

  Address address_;
  Pins pins_;
  adapters::Voter voter_;
  std::optional<Postgres> database_;
  std::map<std::string, Waiting> waiting_;  // by id
  Strings left_out_;
  adapters::QueueEvents news_;
  int64_t places_ = 0;
  bool is_stale_ = true;
};

}  // namespace interlock::fleet
