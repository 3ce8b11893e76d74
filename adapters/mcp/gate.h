// All that the proxy asks of the daemon: to judge, to wait for a person, to label, and to pin definitions.
#pragma once

#include <deque>
#include <set>

#include "adapters/mcp/daemon_link.h"
#include "adapters/mcp/options.h"

namespace interlock::mcp {

struct Question {
  std::string tool;
  Json args;
  Json definition;      // as the server last listed it, if it has
  std::string call_id;  // of the allowed call that this one continues
};

using Questions = std::deque<Question>;

struct Ruling {
  bool allowed = false;
  std::string call_id;  // of the last question
  std::string text;     // why not, for the model
  Json detail;          // the same, for a program
};

class Gate {
 public:
  struct Inquiry;
  using InquiryPtr = std::shared_ptr<Inquiry>;

  Gate(net::Loop& loop, const Options& options)
      : options_(options), cwd_(options.cwd), link_(loop, options), waits_(loop, options) {}

  // Allowed only if each of `questions`, of which there is at least one, is. `done` is called later.
  InquiryPtr judge(Questions questions, std::function<void(const Ruling&)> done);
  // Its `done` is never called, and any request to a person is withdrawn.
  void cancel(const InquiryPtr& inquiry);
  // From now on a held call is answered "pending" at once.
  void stop_waiting();

  // `done` succeeds once the daemon has seen all of `output` and recorded the labels.
  void label(const std::string& call_id, const Json& output, bool is_error, Reply<void> done);
  // Records why an allowed call has no result.
  void note(const std::string& call_id, std::string_view what);
  // `tools` maps full names to definitions.
  void pin(const Json& tools);

  void meet_client(std::string_view name);
  void set_cwd(std::string cwd) { cwd_ = std::move(cwd); }
  Millis patience() const;
  size_t backlog() const { return link_.unanswered(); }

 private:
  void ask(const InquiryPtr& inquiry);
  void take_decision(const InquiryPtr& inquiry, const Result<Json>& decision);
  void await_person(const InquiryPtr& inquiry);
  void finish(const InquiryPtr& inquiry, const Ruling& ruling);
  void withdraw(const Json& decision);
  void report(const std::string& call_id, std::deque<std::string> pieces, bool is_error, Reply<void> done);
  Json in_session(Json params) const { return std::move(params.set("session", options_.session)); }

  const Options& options_;
  std::string cwd_;
  DaemonLink link_;
  DaemonLink waits_;  // apart, since the daemon reads only so many unanswered requests of a connection
  std::set<InquiryPtr> held_;
  Json unpinned_;  // what the daemon could not be told of
  bool hasty_client_ = false;
  bool waits_for_people_ = true;
};

}  // namespace interlock::mcp
