// Each agent's own storage: made when it is first wanted, unlocked while it is used, and destroyed with its key. For
// the loop's thread. What blocks is done by workers, one step at a time for each agent.
#pragma once

#include "engine/context/context.h"
#include "engine/journal/journal.h"
#include "engine/journal/workers.h"
#include "engine/sessions/memory.h"
#include "engine/storage/storage_disk.h"
#include "sandbox/pool/pool.h"

namespace interlock::engine {

// An agent's own storage, which is locked when the last of these is dropped.
using UnlockedStorage = std::shared_ptr<const sandbox::Storage>;

class StorageManager {
 public:
  // Goes on with the destructions that a crash cut short, and encrypts the plain folders that it should.
  StorageManager(net::Loop& loop, Journal& journal, sandbox::Pool& pool, const Context& context);

  // Nothing if it is locked.
  UnlockedStorage if_unlocked(const AgentId& agent) const;
  void unlock(const AgentId& agent, Reply<UnlockedStorage> reply);
  // Makes a new agent's image, so that its first command need not. If it fails, that command will say why.
  void prepare(const AgentId& agent, const net::Task& done);

  // Ends the sandboxes and copies that use it, records that `by` destroys it, and then destroys its key, its files and
  // their labels. It is safe to repeat, and once recorded it finishes by itself after a crash. It does not look at
  // legal holds. The answer is {"image":BOOL,"plain_folder":BOOL,"key":NUMBER} for what was there, or {} if nothing
  // was.
  void destroy(const AgentId& agent, const std::string& by, Reply<Json> reply);

  // `task` must make its owner let go of the storage. It may run several times, for as long as the handle is kept.
  [[nodiscard]] std::shared_ptr<net::Task> when_recalled(const AgentId& agent, net::Task task);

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
    AgentId agent;
    bool busy = false;
    std::shared_ptr<OpenStorage> open;
    std::weak_ptr<const sandbox::Storage> users;
    std::vector<std::weak_ptr<net::Task>> recalls;
    std::vector<Reply<UnlockedStorage>> waiting;
    std::vector<Destruction> destructions;
  };

  Slot& slot_of(const AgentId& agent);
  void advance(const AgentId& agent);
  void advance_all();
  void finish_step(Slot& slot);
  void serve(Slot& slot);
  void recall(Slot& slot);
  void begin_unlocking(Slot& slot);
  void open(Slot& slot, const StoragePlan& plan, const Reply<void>& done);
  void begin_destroying(Slot& slot);
  void carry_out(const StorageRow& doomed, const Reply<void>& done);
  void recover();

  net::Loop& loop_;
  Journal& journal_;
  sandbox::Pool& pool_;
  const Context& context_;
  std::map<AgentId, Slot> slots_;  // one that is busy stays
  net::Timer recaller_;
  std::atomic<bool> closing_ = false;
  net::Task closed_;
  net::Timer patience_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Workers workers_;  // last, so that they end first
};

}  // namespace interlock::engine
