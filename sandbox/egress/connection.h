#pragma once

#include <chrono>

#include "net/loop/detached.h"
#include "sandbox/egress/dial.h"
#include "sandbox/egress/proxy.h"
#include "sandbox/git/host_git.h"
#include "sandbox/git/wire.h"

namespace interlock::sandbox {

// One connection through the proxy. Outgoing bytes move only while its decision is as new as the session's labels.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  virtual ~Connection() = default;
  virtual void start() = 0;
  void cut(std::string why) { finish(End::cut, std::move(why)); }
  // Cuts it if the secrets for its destination are no longer those that it began with.
  virtual void secrets_changed() = 0;
  // The published port that it came in by, or 0.
  virtual uint16_t published_port() const { return 0; }
  // Whether its client seems to have given up on a server that does nothing. TCP does not say for sure, so such a one
  // is cut only when another needs its place.
  virtual bool seems_abandoned() const = 0;

 protected:
  using End = Traffic::End;
  using Clock = std::chrono::steady_clock;
  // While closing, the client gets what is left for it, and what it sends is dropped.
  enum class Phase { head, connecting, relaying, closing, ended };

  // Past this many bytes on their way to one side, no more are read from the other.
  static constexpr size_t kMaxBuffered = 256 << 10;
  // A client that has closed its connection looks like one that has only finished sending. One that has gone in the
  // middle of sending shows nothing at all, since its end waits behind the bytes that the server does not take.
  static constexpr auto kSilenceAfterEnd = std::chrono::seconds(1);
  static constexpr auto kSilenceWhileStuck = std::chrono::seconds(15);

  explicit Connection(Proxy& proxy) : proxy_(proxy), supervisor_(proxy.supervisor_), timer_(proxy.loop_) {}

  // A callback that does nothing from that phase on.
  template <typename Self, typename... Args>
  auto bound(void (Self::*method)(Args...), Phase until = Phase::closing) {
    return [weak = weak_from_this(), method, until](Args... args) {
      const std::shared_ptr<Connection> self = weak.lock();
      if (self && self->phase_ < until) (static_cast<Self&>(*self).*method)(std::move(args)...);
    };
  }

  // Does work that may wait on a thread of its own, so `work` must own all that it uses.
  template <typename T>
  void in_background(std::function<Result<T>()> work, Reply<T> done) {
    const auto result = std::make_shared<Result<T>>();
    net::run_detached(
        proxy_.loop_, [result, work = std::move(work)] { return *result = work(), Result<void>(); },
        [result, done = std::move(done)](const Result<void>& /*never_fails*/) { done(std::move(*result)); });
  }

  // Marks the updates that are proved to lose no commit. `done` is told whether it matters which branch is the default.
  void classify(std::vector<RefUpdate> updates, size_t next,
                const std::function<void(std::vector<RefUpdate>, bool)>& done);
  // To be called with what a git server sends, before the sandbox gets it.
  void note_references(const std::string& repository, git::Advertisement& advertisement, std::string_view bytes);

  // Has the supervisor judge it, and calls `decided` or `refuse`.
  void ask(const ProxyRequest& request, bool is_first);
  virtual void decided(const ConnectionDecision& decision, bool is_first) = 0;
  virtual void refuse(int status, End end, const std::string& why) = 0;
  bool decision_is_stale() const { return epoch_ != proxy_.epoch_; }
  void when_labelled(net::Task task) { proxy_.links_.when_labelled(std::move(task)); }

  // Counts what it sends from now on, or stops counting, as an allowing decision says.
  void follow(const ConnectionDecision& decision, bool is_first, Meter::Kind kind);
  // These count bytes that are about to leave. If the session's budget has no room for them they return false, have
  // `request` judged as an upload, and call `go_on` or `refuse`.
  bool may_open(const ProxyRequest& request, std::string_view head, uint64_t body, net::Task go_on);
  bool may_send(const ProxyRequest& request, uint64_t bytes, net::Task go_on);
  void note_received(uint64_t bytes);

  void finish(End end, std::string problem);
  // Closes its streams, and tells the supervisor how it went.
  virtual void shut_down(End end, std::string problem) = 0;

  void note_movement() { moved_ = Clock::now(); }
  Clock::duration silence() const { return Clock::now() - moved_; }

  Proxy& proxy_;                            // may be gone once this has ended
  std::shared_ptr<Supervisor> supervisor_;  // which may be needed even then
  net::Timer timer_;
  net::Pending dialling_;
  Phase phase_ = Phase::head;
  uint64_t epoch_ = 0;  // of its latest decision
  bool client_ended_ = false;
  std::optional<Meter> meter_;

 private:
  std::function<bool()> has_given_up();
  bool go_on_within_budget(bool has_room, const ProxyRequest& request, net::Task go_on);

  int64_t first_decision_ = 0;
  bool may_upload_ = false;
  Clock::time_point moved_ = Clock::now();
};

}  // namespace interlock::sandbox
