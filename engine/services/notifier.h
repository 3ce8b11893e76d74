// Tells operators, by webhook, Slack or ntfy, what needs them. A decision only adds a row to the outbox, in its own
// transaction; all sending happens later and apart.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "audit/write/log.h"
#include "base/reply.h"
#include "engine/journal/events.h"
#include "net/loop/loop.h"
#include "rules/policy/policy.h"

namespace interlock::engine {

class Engine;

// These two are for the journal's thread. The first belongs in the transaction that records a policy.
Result<void> subscribe_endpoints(audit::Log& log, const rules::Policy& policy);
// Queues whatever is news among records that this transaction has appended.
Result<void> announce(audit::Log& log, const std::vector<Json>& envelopes);

// Sends what is in the outbox. For the loop's thread. Dropping it ends any attempt at once, and the message stays.
class Notifier {
 public:
  // `console` is the URL that links start with, and may be empty.
  Notifier(net::Loop& loop, Engine& engine, std::string console);
  ~Notifier();

  void status(const Reply<Json>& reply);
  // Sends a message now, past the outbox, to the endpoint of that name or to all.
  void test(const std::string& name, const Reply<Json>& reply);

 private:
  class Sender;
  void wake();
  void follow_policy();

  net::Loop& loop_;
  Engine& engine_;
  std::string console_;
  net::Timer soon_;
  std::shared_ptr<Events::Listener> listener_;
  std::shared_ptr<const rules::Policy> policy_;
  std::map<std::string, std::shared_ptr<Sender>> senders_;
};

}  // namespace interlock::engine
