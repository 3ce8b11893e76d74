// Hands out the shadow store's packs, and keeps it within its cap and its days. For the loop's thread.
#pragma once

#include "engine/context/loop_state.h"
#include "engine/journal/journal.h"
#include "engine/journal/workers.h"
#include "engine/shadow/packs.h"

namespace interlock::engine {

class Shadows {
 public:
  Shadows(net::Loop& loop, Journal& journal, const LoopState& state);

  std::shared_ptr<sandbox::ShadowStore> for_session(int64_t session);
  // Discards what is over the cap, or has expired. It is cheap if there is nothing.
  void tidy();

  // No command of the session may start while the result is kept. Null if someone has it already.
  [[nodiscard]] std::shared_ptr<void> lock_for_undo(int64_t session);
  bool is_being_undone(int64_t session) const { return undoing_->contains(session); }

  Workers& workers() { return workers_; }

 private:
  class OfSession;
  struct Lent {
    std::weak_ptr<sandbox::OpenPack> pack;
    Millis opened = 0;
    int64_t empty_size = 0;
    int64_t size = 0;  // when it was last looked at
  };

  int64_t cap() const { return int64_t{state_.context.policy->undo.size_mb} << 20; }
  std::shared_ptr<sandbox::OpenPack> lend(sandbox::OpenPack pack);
  int64_t room_for(const sandbox::OpenPack& pack);
  bool is_spent(const sandbox::OpenPack& pack) const;
  void measure();

  Journal& journal_;
  const LoopState& state_;
  std::map<std::string, Lent> lent_;  // by path
  std::shared_ptr<std::set<int64_t>> undoing_ = std::make_shared<std::set<int64_t>>();
  int64_t used_ = 0;  // in bytes
  bool has_changed_ = false;
  bool is_trimming_ = false;
  std::optional<UndoSettings> trimmed_for_;
  net::Timer expiry_;
  Workers workers_;  // last, so that its threads end first
};

}  // namespace interlock::engine
