#include "engine/agents/storage.h"

#include <unistd.h>

#include "base/os/diagnostics.h"
#include "engine/agents/storage_disk.h"

namespace interlock::engine {
namespace {

using audit::Log;
using StorageForm = StorageRow::Form;

// A call that was being judged may yet start a sandbox, so one recall is not enough.
constexpr Millis kRecallInterval = 100;
// Past this, the end of the process locks what is left.
constexpr Millis kLockPatience = 20 * kSecond;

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

Storages::Storages(net::Loop& loop, Journal& journal, sandbox::Pool& sandboxes, const Context& context)
    : loop_(loop),
      journal_(journal),
      sandboxes_(sandboxes),
      context_(context),
      recaller_(loop),
      patience_(loop),
      workers_(loop) {
  recover();
}

void Storages::recover() {
  const auto report = [](const auto& done) {
    if (!done) diagnose(Severity::error, "storage", done.error().message);
  };
  journal_.commit<std::vector<StorageRow>>([home = context_.home](Log& log) { return StorageTable(log, home).all(); },
                                           [this, report](const Result<std::vector<StorageRow>>& rows) {
                                             report(rows);
                                             const bool encrypts =
                                                 ::geteuid() == 0 && !context_.policy->storage.plaintext;
                                             for (const StorageRow& row : rows.value_or(std::vector<StorageRow>())) {
                                               if (row.form == StorageForm::doomed) {
                                                 destroy(row.agent, "", report);
                                               } else if (encrypts && row.form != StorageForm::image) {
                                                 unlock(row.agent, report);
                                               }
                                             }
                                           });
}

Storages::Slot& Storages::slot_of(const Caller& agent) {
  return slots_.try_emplace(agent.agent_key(), Slot{{agent.agent, agent.user}}).first->second;
}

Unlocked Storages::if_unlocked(const Caller& agent) const {
  const auto slot = slots_.find(agent.agent_key());
  return slot == slots_.end() || !slot->second.destructions.empty() ? nullptr : slot->second.users.lock();
}

void Storages::unlock(const Caller& agent, Reply<Unlocked> reply) {
  slot_of(agent).waiting.push_back(std::move(reply));
  advance(agent.agent_key());
}

void Storages::prepare(const Caller& agent, const net::Task& done) {
  if (::geteuid() != 0 || context_.policy->storage.plaintext) return done();
  unlock(agent, [done](const Result<Unlocked>&) { done(); });
}

void Storages::destroy(const Caller& agent, const std::string& by, Reply<Json> reply) {
  if (closing_) return reply(unavailable("the daemon is shutting down"));
  slot_of(agent).destructions.push_back({by, std::move(reply)});
  advance(agent.agent_key());
}

std::shared_ptr<net::Task> Storages::when_recalled(const Caller& agent, net::Task task) {
  auto handle = std::make_shared<net::Task>(std::move(task));
  std::vector<std::weak_ptr<net::Task>>& recalls = slot_of(agent).recalls;
  std::erase_if(recalls, [](const auto& one) { return one.expired(); });
  recalls.push_back(handle);
  return handle;
}

// Takes the one step that is due. Callers are answered from the loop, so none comes back in here meanwhile.
void Storages::advance(const std::string& key) {
  const auto found = slots_.find(key);
  if (found == slots_.end() || found->second.busy) return;
  Slot& slot = found->second;
  const bool is_recalled = closing_ || !slot.destructions.empty();
  for (const Reply<Unlocked>& reply : is_recalled ? std::exchange(slot.waiting, {}) : decltype(slot.waiting)()) {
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

void Storages::finish_step(Slot& slot) {
  slot.busy = false;
  advance(slot.agent.agent_key());
}

void Storages::serve(Slot& slot) {
  Unlocked storage = slot.users.lock();
  if (!storage) {
    // The last user may be on any thread.
    const auto let_go = [this, alive = std::weak_ptr(alive_), open = slot.open,
                         key = slot.agent.agent_key()](const void*) {
      if (!alive.expired()) loop_.post([this, key] { advance(key); });
    };
    slot.users = storage = Unlocked(&slot.open->storage, let_go);
  }
  for (const Reply<Unlocked>& reply : std::exchange(slot.waiting, {})) loop_.post([reply, storage] { reply(storage); });
}

void Storages::recall(Slot& slot) {
  loop_.post([this, users = slot.users, recalls = slot.recalls] {
    for (const std::weak_ptr<net::Task>& handle : recalls) {
      if (const std::shared_ptr<net::Task> task = handle.lock()) (*task)();
    }
    if (const Unlocked storage = users.lock())
      sandboxes_.end_users_of(*storage, "the agent's storage is being destroyed");
  });
  recaller_.set(kRecallInterval, [this] {
    for (auto entry = slots_.begin(); entry != slots_.end();) advance(std::string((entry++)->first));
  });
}

void Storages::begin_unlocking(Slot& slot) {
  slot.busy = true;
  const Reply<void> done = [this, &slot](const Result<void>& opened) {
    for (const Reply<Unlocked>& reply : opened ? decltype(slot.waiting)() : std::exchange(slot.waiting, {}))
      loop_.post([reply, opened] { reply(Failure(opened.error())); });
    finish_step(slot);
  };
  journal_.commit<StoragePlan>(
      [context = context_, agent = slot.agent](Log& log) {
        return StorageTable(log, context.home).plan(agent, context.policy->storage);
      },
      [this, &slot, done](const Result<StoragePlan>& plan) {
        plan ? open(slot, *plan, done) : done(Failure(plan.error()));
      });
}

void Storages::open(Slot& slot, const StoragePlan& plan, const Reply<void>& done) {
  using Open = std::shared_ptr<OpenStorage>;
  const auto keep = [this, &slot, row = plan.row, done](const Result<Open>& opened) mutable {
    if (!opened) return done(Failure(opened.error()));
    slot.open = *opened;
    if (::geteuid() == 0) {
      // Whoever calls this is a user, so it is not locked meanwhile.
      slot.open->storage.mount = [this, &open = *slot.open](const Reply<std::shared_ptr<Fd>>& reply) {
        const auto share = [](Fd mounted) { return std::make_shared<Fd>(std::move(mounted)); };
        workers_.run<Fd>([&open] { return open.mount(); },
                         [reply, share](Result<Fd> mounted) {
                           mounted ? reply(share(std::move(*mounted))) : reply(Failure(mounted.error()));
                         });
      };
    }
    if (row.form != StorageForm::making) return done({});
    row.form = StorageForm::image;
    journal_.commit<void>([row, home = context_.home](Log& log) { return StorageTable(log, home).save(row); }, done);
  };
  workers_.run<Open>([this, home = context_.home, plan] { return open_storage(home, plan, closing_); }, keep);
}

// The record, the key, the files, the row. The last also shows that the others are done.
void Storages::begin_destroying(Slot& slot) {
  slot.busy = true;
  const std::string home = context_.home;
  const Reply<Json> answer = [this, &slot](const Result<Json>& destroyed) {
    for (const Destruction& one : std::exchange(slot.destructions, {}))
      loop_.post([reply = one.reply, destroyed] { reply(destroyed); });
    finish_step(slot);
  };
  const auto carry_out = [this, home, answer](const Result<StorageTable::Doom>& doom) {
    if (!doom || !doom->row) return doom ? answer(doom->destroyed) : answer(Failure(doom.error()));
    const StorageRow row = *doom->row;
    const auto then = [answer](const net::Task& next) -> Reply<void> {
      return [answer, next](const Result<void>& step) { step ? next() : answer(Failure(step.error())); };
    };
    // The WAL still has the names of its labelled files. If a reader is in the way, later commits overwrite them.
    const net::Task scrub = [this, answer, destroyed = doom->destroyed] {
      journal_.between_commits([](Log& log) { return log.database().empty_wal(); },
                               [answer, destroyed](const Result<void>&) { answer(destroyed); });
    };
    const net::Task forget = [this, home, row, next = then(scrub)] {
      journal_.commit<void>([home, row](Log& log) { return StorageTable(log, home).forget(row); }, next);
    };
    const net::Task remove = [this, home, row, next = then(forget)] {
      workers_.run<void>([home, row] { return remove_storage(home, row); }, next);
    };
    journal_.commit<void>([key = row.key](Log& log) { return log.destroy_keys({key}); }, then(remove));
  };
  journal_.commit<StorageTable::Doom>([home, agent = slot.agent, by = slot.destructions.front().by](
                                          Log& log) { return StorageTable(log, home).doom(agent, by); },
                                      carry_out);
}

void Storages::list(const Reply<Json>& reply) {
  journal_.commit<std::vector<StorageRow>>(
      [home = context_.home](Log& log) { return StorageTable(log, home).all(); },
      [this, reply](const Result<std::vector<StorageRow>>& rows) {
        if (!rows) return reply(Failure(rows.error()));
        std::map<std::string, std::pair<Unlocked, const OpenStorage*>> in_use;
        for (const auto& [key, slot] : slots_) {
          if (const Unlocked storage = slot.users.lock()) in_use[key] = {storage, slot.open.get()};
        }
        const auto view = [context = context_, in_use](const StorageRow& row) {
          const auto used = in_use.find(row.agent.agent_key());
          return storage_view(context, row, used == in_use.end() ? nullptr : used->second.second);
        };
        workers_.run<Json>([rows, view] { return json_array(*rows, std::cref(view)); }, reply);
      });
}

void Storages::close(net::Task done) {
  closing_ = true;
  if (slots_.empty()) return done();
  closed_ = std::move(done);
  patience_.set(kLockPatience, [this] {
    if (closed_) std::exchange(closed_, nullptr)();
  });
  for (auto entry = slots_.begin(); entry != slots_.end();) advance(std::string((entry++)->first));
}

}  // namespace interlock::engine
