#include "engine/storage/storage_manager.h"

#include "base/os/diagnostics.h"
#include "engine/shadow/packs.h"

namespace interlock::engine {
namespace {

using StorageForm = StorageRow::Form;
using StorageRows = std::vector<StorageRow>;

// A call that was being judged may yet start a sandbox, so one recall is not enough.
constexpr Millis kRecallInterval = 100;
// Past this, the end of the process locks what is left.
constexpr Millis kLockPatience = 20 * kSecond;

Result<StorageRows> all_storages(Store& store) { return store.storages.all(); }

// With the labels of its files.
Result<void> forget_storage(Store& store, const StorageRow& row) {
  TRY_SET(sandbox::FileLabels files, store.file_labels.within(row.name));
  for (auto& file : files) file.second = {};
  TRY(store.file_labels.apply(files));
  // The shadow store has copies of its files.
  for (const int64_t id : sessions_with_packs(store.home)) {
    const Result<Session> session = store.sessions.get(id);
    if (session && session->caller == row.agent && !session->workspace.starts_with('/'))
      TRY(discard_packs(store.home, id));
  }
  return store.storages.remove(row);
}

// Whoever asks for this is using the storage, so it is not locked meanwhile.
void mount_storage(Workers& workers, const OpenStorage& open, const Reply<std::shared_ptr<Fd>>& reply) {
  workers.run<Fd>([&open] { return open.mount(); },
                  then(reply, [reply](Fd mounted) { reply(std::make_shared<Fd>(std::move(mounted))); }));
}

Json storage_view(const Context& context, const StorageRow& row, const OpenStorage* open) {
  const bool is_encrypted = row.is_encrypted(context.home);
  Json view = Json::object({{"agent", row.agent.agent},
                            {"user", row.agent.user},
                            {"encrypted", is_encrypted},
                            {"locked", is_encrypted && open == nullptr},
                            {"path", is_encrypted ? row.image(context.home) : row.folder(context.home)},
                            {"labels", row.name}});
  const Result<sandbox::Usage> stored = storage_usage(context.home, row);
  const Result<sandbox::Usage> now = is_encrypted && open != nullptr && stored ? open->usage() : stored;
  if (!now) return view.set("error", now.error().message);
  if (is_encrypted) {
    view.set("size_bytes", stored->size);
    view.set("policy_bytes", int64_t{context.policy->storage.size_mb_of(lower(row.agent.agent))} << 20);
  }
  return view.set("used_bytes", now->used);
}

}  // namespace

StorageManager::StorageManager(net::Loop& loop, Journal& journal, sandbox::Pool& pool, const Context& context)
    : loop_(loop), journal_(journal), pool_(pool), context_(context), recaller_(loop), patience_(loop), workers_(loop) {
  recover();
}

void StorageManager::recover() {
  const auto report = [](const auto& done) {
    if (!done) diagnose(Severity::error, "storage", done.error().message);
  };
  journal_.commit<StorageRows>(all_storages, then(Reply<void>(report), [this, report](const StorageRows& rows) {
                                 const bool encrypts = ::geteuid() == 0 && !context_.policy->storage.plaintext;
                                 for (const StorageRow& row : rows) {
                                   if (row.form == StorageForm::doomed) {
                                     destroy(row.agent, "", report);
                                   } else if (encrypts && row.form != StorageForm::image) {
                                     unlock(row.agent, report);
                                   }
                                 }
                               }));
}

StorageManager::Slot& StorageManager::slot_of(const AgentId& agent) {
  return slots_.try_emplace(agent, Slot{agent}).first->second;
}

UnlockedStorage StorageManager::if_unlocked(const AgentId& agent) const {
  const auto slot = slots_.find(agent);
  return slot == slots_.end() || !slot->second.destructions.empty() ? nullptr : slot->second.users.lock();
}

void StorageManager::unlock(const AgentId& agent, Reply<UnlockedStorage> reply) {
  slot_of(agent).waiting.push_back(std::move(reply));
  advance(agent);
}

void StorageManager::prepare(const AgentId& agent, const net::Task& done) {
  if (::geteuid() != 0 || context_.policy->storage.plaintext) return done();
  unlock(agent, [done](const Result<UnlockedStorage>&) { done(); });
}

void StorageManager::destroy(const AgentId& agent, const std::string& by, Reply<Json> reply) {
  if (closing_) return reply(unavailable("the daemon is shutting down"));
  slot_of(agent).destructions.push_back({by, std::move(reply)});
  advance(agent);
}

std::shared_ptr<net::Task> StorageManager::when_recalled(const AgentId& agent, net::Task task) {
  auto handle = std::make_shared<net::Task>(std::move(task));
  std::vector<std::weak_ptr<net::Task>>& recalls = slot_of(agent).recalls;
  std::erase_if(recalls, [](const auto& one) { return one.expired(); });
  recalls.push_back(handle);
  return handle;
}

// Takes the one step that is due. Callers are answered from the loop, so none comes back in here meanwhile.
void StorageManager::advance(const AgentId& agent) {
  const auto found = slots_.find(agent);
  if (found == slots_.end() || found->second.busy) return;
  Slot& slot = found->second;
  const bool is_recalled = closing_ || !slot.destructions.empty();
  for (const Reply<UnlockedStorage>& reply : is_recalled ? std::exchange(slot.waiting, {}) : decltype(slot.waiting)()) {
    const Failure refusal =
        unavailable("{}", closing_ ? "the daemon is shutting down" : "this agent's storage is being destroyed");
    loop_.post([reply, refusal] { reply(refusal); });
  }
  if (!slot.waiting.empty()) return slot.open ? serve(slot) : begin_unlocking(slot);
  if (!slot.users.expired()) return is_recalled ? recall(slot) : void();
  if (slot.open) {
    slot.busy = true;
    return workers_.run<void>([open = std::exchange(slot.open, nullptr)] { return open->lock(), Result<void>(); },
                              [this, &slot](const Result<void>&) { finish_step(slot); });
  }
  if (!slot.destructions.empty()) return begin_destroying(slot);
  slots_.erase(found);
  if (slots_.empty() && closed_) loop_.post(std::exchange(closed_, nullptr));
}

void StorageManager::advance_all() {
  for (auto entry = slots_.begin(); entry != slots_.end();) advance(AgentId((entry++)->first));
}

void StorageManager::finish_step(Slot& slot) {
  slot.busy = false;
  advance(slot.agent);
}

void StorageManager::serve(Slot& slot) {
  UnlockedStorage storage = slot.users.lock();
  if (!storage) {
    // The last user may be on any thread.
    const auto let_go = [this, alive = std::weak_ptr(alive_), open = slot.open, agent = slot.agent](const void*) {
      if (!alive.expired()) loop_.post([this, agent] { advance(agent); });
    };
    slot.users = storage = UnlockedStorage(&slot.open->storage, let_go);
  }
  for (const Reply<UnlockedStorage>& reply : std::exchange(slot.waiting, {}))
    loop_.post([reply, storage] { reply(storage); });
}

void StorageManager::recall(Slot& slot) {
  loop_.post([this, users = slot.users, recalls = slot.recalls] {
    for (const std::weak_ptr<net::Task>& handle : recalls) {
      if (const std::shared_ptr<net::Task> task = handle.lock()) (*task)();
    }
    if (const UnlockedStorage storage = users.lock())
      pool_.end_users_of(*storage, "the agent's storage is being destroyed");
  });
  recaller_.set(kRecallInterval, [this] { advance_all(); });
}

void StorageManager::begin_unlocking(Slot& slot) {
  slot.busy = true;
  const Reply<void> done = [this, &slot](const Result<void>& opened) {
    for (const Reply<UnlockedStorage>& reply : opened ? decltype(slot.waiting)() : std::exchange(slot.waiting, {}))
      loop_.post([reply, opened] { reply(Failure(opened.error())); });
    finish_step(slot);
  };
  const auto make_plan = [policy = context_.policy, agent = slot.agent](Store& store) {
    return store.storages.plan(agent, policy->storage);
  };
  journal_.commit<StoragePlan>(make_plan,
                               then(done, [this, &slot, done](const StoragePlan& plan) { open(slot, plan, done); }));
}

void StorageManager::open(Slot& slot, const StoragePlan& plan, const Reply<void>& done) {
  using Open = std::shared_ptr<OpenStorage>;
  const auto unlock_it = [this, home = context_.home, plan] { return open_storage(home, plan, closing_); };
  workers_.run<Open>(unlock_it, then(done, [this, &slot, made = plan.row, done](Open opened) {
                       slot.open = std::move(opened);
                       if (::geteuid() == 0)
                         slot.open->storage.mount =
                             std::bind_front(mount_storage, std::ref(workers_), std::cref(*slot.open));
                       if (made.form != StorageForm::making) return done({});
                       StorageRow row = made;
                       row.form = StorageForm::image;
                       journal_.commit<void>([row](Store& store) { return store.storages.save(row); }, done);
                     }));
}

void StorageManager::begin_destroying(Slot& slot) {
  slot.busy = true;
  const Reply<Json> answer = [this, &slot](const Result<Json>& destroyed) {
    for (const Destruction& one : std::exchange(slot.destructions, {}))
      loop_.post([reply = one.reply, destroyed] { reply(destroyed); });
    finish_step(slot);
  };
  const auto record_it = [agent = slot.agent, by = slot.destructions.front().by](Store& store) {
    return store.storages.doom(agent, by);
  };
  journal_.commit<StorageTable::Doom>(record_it, then(answer, [this, answer](const StorageTable::Doom& doom) {
                                        if (!doom.row) return answer(doom.destroyed);
                                        carry_out(*doom.row, then(answer, [answer, doom] { answer(doom.destroyed); }));
                                      }));
}

// The row goes after the key and the files, and so shows that those are gone.
void StorageManager::carry_out(const StorageRow& doomed, const Reply<void>& done) {
  const Step destroy_key = journal_.step([doomed](Store& store) { return store.log.destroy_keys({doomed.key}); });
  const Step remove_files = [this, doomed](const Reply<void>& removed) {
    workers_.run<void>([home = context_.home, doomed] { return remove_storage(home, doomed); }, removed);
  };
  const Step remove_row = journal_.step([doomed](Store& store) { return forget_storage(store, doomed); });
  // The WAL still has the names of its labelled files. If a reader is in the way, later commits overwrite them.
  const Step empty_wal = [this](const Reply<void>& tried) {
    journal_.between_commits([](Store& store) { return store.log.empty_wal(); },
                             [tried](const Result<void>&) { tried({}); });
  };
  run_steps({destroy_key, remove_files, remove_row, empty_wal}, done);
}

void StorageManager::list(const Reply<Json>& reply) {
  journal_.commit<StorageRows>(all_storages, then(reply, [this, reply](const StorageRows& rows) {
                                 std::map<AgentId, std::pair<UnlockedStorage, const OpenStorage*>> in_use;
                                 for (const auto& [agent, slot] : slots_) {
                                   if (const UnlockedStorage storage = slot.users.lock())
                                     in_use[agent] = {storage, slot.open.get()};
                                 }
                                 const auto view = [context = context_, in_use](const StorageRow& row) {
                                   const auto used = in_use.find(row.agent);
                                   return storage_view(context, row,
                                                       used == in_use.end() ? nullptr : used->second.second);
                                 };
                                 workers_.run<Json>([rows, view] { return json_array(rows, std::cref(view)); }, reply);
                               }));
}

void StorageManager::close(net::Task done) {
  closing_ = true;
  if (slots_.empty()) return done();
  closed_ = std::move(done);
  patience_.set(kLockPatience, [this] {
    if (closed_) std::exchange(closed_, nullptr)();
  });
  advance_all();
}

}  // namespace interlock::engine
