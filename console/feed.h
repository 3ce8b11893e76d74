// Tells each open page that something changed, one JSON object a line. A line says only what to fetch again, and the
// page fetches that with its own person's roles.
#pragma once

#include "model/records/record.h"
#include "net/http/http_server.h"

namespace interlock::console {

class Feed {
 public:
  struct Event {
    std::string kind;  // of a record, or of other news
    std::string approval;
    std::string state;
    std::string approver;  // who voted, in the record `index`
    int64_t index = 0;

    static Event of(const record::Record& record);
    void fields(auto& f) {
      f.if_set("kind", kind, "approval", approval, "state", state, "approver", approver, "index", index);
    }
  };

  Feed(net::Loop& loop, std::function<bool(std::string_view key)> is_enrolled);

  // The stream ends when `key` is no longer enrolled.
  void follow(const std::string& key, const net::Exchange& exchange);
  void tell(const Event& event);

 private:
  struct Follower {
    std::string key;
    net::Exchange exchange;
  };

  void beat();

  std::function<bool(std::string_view key)> is_enrolled_;
  std::vector<Follower> followers_;  // oldest first
  net::Timer pulse_;
};

}  // namespace interlock::console
