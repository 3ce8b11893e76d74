// Takes erasures through their steps between other work, and applies retention. For the loop's thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/call/call.h"
#include "engine/journal/journal.h"
#include "engine/sessions/sessions.h"

namespace interlock::engine {

class Eraser {
 public:
  static Result<void> migrate(Database& database);
  Eraser(net::Loop& loop, Journal& journal, const Context& context);

  // Works until every erasure that has been recorded is finished. `done` hears of that, or of what is in the way; it
  // is then tried again every few seconds.
  void finish(Reply<void> done);
  // Applies retention now. Unless `trust_clock`, it holds off if the clock has leapt ahead since it last ran.
  void expire(bool trust_clock, const Reply<Json>& reply);
  void stop();

 private:
  void start_round();
  void sweep(int64_t durable);
  void scrub(int64_t durable, int tries);
  void end_round(const Result<void>& result);
  void expire_from(Millis cutoff, audit::KeyId after, const Json& totals, const Reply<Json>& reply);
  void expire_regularly();

  Journal& journal_;
  const Context& context_;
  net::Timer retry_;
  net::Timer next_scrub_;
  net::Timer retention_;
  std::vector<Reply<void>> in_round_;
  std::vector<Reply<void>> waiting_;
  std::shared_ptr<int64_t> unindexed_ = std::make_shared<int64_t>();  // for the journal's thread
  bool has_failed_ = false;                                           // the last round
  bool stopped_ = false;
};

// The same steps with no daemon, under the writer's lock. Returns as OperatorApi::erase_session does.
Result<Json> erase_without_daemon(const std::string& home, const SessionName& name, const std::string& why);

}  // namespace interlock::engine
