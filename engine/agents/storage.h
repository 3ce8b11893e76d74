// Each agent's own storage: made when it is first wanted, unlocked while it is used, and destroyed with its key. For
// the loop's thread. What blocks is done by workers, one step at a time for each agent.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/call/call.h"
#include "engine/call/folders.h"
#include "engine/journal/journal.h"
#include "engine/journal/workers.h"
#include "sandbox/pool/pool.h"

namespace interlock::engine {

struct OpenStorage;
struct StoragePlan;

class Storages {
 public:
  // Goes on with the destructions that a crash cut short, and encrypts the plain folders that it should.
  Storages(net::Loop& loop, Journal& journal, sandbox::Pool& sandboxes, const Context& context);

  // Of a Caller, these use only the agent and its user.
  // Nothing if it is locked.
  Unlocked if_unlocked(const Caller& agent) const;
  void unlock(const Caller& agent, Reply<Unlocked> reply);
  // Makes a new agent's image, so that its first command need not. If it fails, that command will say why.
  void prepare(const Caller& agent, const net::Task& done);

  // Ends the sandboxes and copies that use it, records that `by` destroys it, and then destroys its key, its files and
  // their labels. It is safe to repeat, and once recorded it finishes by itself after a crash. It does not look at
  // legal holds. The answer is {"image":BOOL,"plain_folder":BOOL,"key":NUMBER} for what was there, or {} if nothing
  // was.
  void destroy(const Caller& agent, const std::string& by, Reply<Json> reply);

  // `task` must make its owner let go of the storage. It may run several times, for as long as the handle is kept.
  [[nodiscard]] std::shared_ptr<net::Task> when_recalled(const Caller& agent, net::Task task);

  // One object for each, as docs/socket.md has them.
  void list(const Reply<Json>& reply);
  // `done` runs once all are locked. None is unlocked afterwards.
  void close(net::Task done);

  Workers& workers() { return workers_; }

 private:
  struct Destruction {
    std::string by;
    Reply<Json> reply;
  };
  // An agent whose storage is unlocked or wanted.
  struct Slot {
    Caller agent;
    bool busy = false;
    std::shared_ptr<OpenStorage> open;
    std::weak_ptr<const sandbox::Storage> users;
    std::vector<std::weak_ptr<net::Task>> recalls;
    std::vector<Reply<Unlocked>> waiting;
    std::vector<Destruction> destructions;
  };

  Slot& slot_of(const Caller& agent);
  void advance(const std::string& key);
  void finish_step(Slot& slot);
  void serve(Slot& slot);
  void recall(Slot& slot);
  void begin_unlocking(Slot& slot);
  void open(Slot& slot, const StoragePlan& plan, const Reply<void>& done);
  void begin_destroying(Slot& slot);
  void recover();

  net::Loop& loop_;
  Journal& journal_;
  sandbox::Pool& sandboxes_;
  const Context& context_;
  std::map<std::string, Slot> slots_;  // by agent_key; one that is busy stays
  net::Timer recaller_;
  std::atomic<bool> closing_ = false;
  net::Task closed_;
  net::Timer patience_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Workers workers_;  // last, so that they end first
};

}  // namespace interlock::engine
