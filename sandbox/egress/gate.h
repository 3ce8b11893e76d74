// A sandbox and its connections, as each sees the other.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "net/tls/tls.h"
#include "sandbox/interface/credential.h"
#include "sandbox/interface/supervisor.h"

namespace interlock::sandbox {

// Past this many bytes on their way to one side, no more are read from the other.
constexpr size_t kMaxBuffered = 256 << 10;

class Passage {
 public:
  virtual ~Passage() = default;
  // Ends it at once, and has the gate forget it.
  virtual void cut(std::string why) = 0;
  // Cuts it if the secrets for its destination are no longer those that it began with.
  virtual void secrets_changed() = 0;
  // Whether its client seems to have given up on a server that does nothing. TCP does not say for sure, so such a one
  // is cut only when another needs its place.
  virtual bool seems_abandoned() const = 0;

 protected:
  // A client that has closed its connection looks like one that has only finished sending. One that has gone in the
  // middle of sending shows nothing at all, since its end waits behind the bytes that the server does not take.
  static constexpr auto kSilenceAfterEnd = std::chrono::seconds(1);
  static constexpr auto kSilenceWhileStuck = std::chrono::seconds(15);

  void note_movement() { moved_ = std::chrono::steady_clock::now(); }
  std::chrono::steady_clock::duration silence() const { return std::chrono::steady_clock::now() - moved_; }

 private:
  std::chrono::steady_clock::time_point moved_ = std::chrono::steady_clock::now();
};

class Gate {
 public:
  // Runs the task once all that the sandbox is known to have opened is in the session's labels.
  virtual void when_labelled(net::Task task) = 0;
  // Changes whenever the labels or the policy do.
  virtual uint64_t epoch() const = 0;
  virtual void admitted(const ConnectionDecision& ruling) = 0;

  virtual const AgentSecrets& secrets() const = 0;
  virtual net::TlsAcceptor& acceptor() = 0;

  // It is kept alive until it is forgotten.
  virtual void keep(std::shared_ptr<Passage> passage) = 0;
  virtual void forget(const std::shared_ptr<Passage>& passage) = 0;

 protected:
  ~Gate() = default;
};

}  // namespace interlock::sandbox
