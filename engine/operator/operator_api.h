// Every operator's request passes here, where its principal becomes an enrolled person with a role. For the loop's
// thread.
#pragma once

#include "engine/context/loop_state.h"
#include "engine/journal/journal.h"

namespace interlock::engine {

// For what anyone who is enrolled may do.
constexpr std::string_view kAnyRole = "";

class OperatorApi {
 public:
  template <typename T>
  using Work = std::function<Result<T>(Store& store, const Approver& by)>;

  OperatorApi(const LoopState& state, Journal& journal) : state_(state), journal_(journal) {}

  // Runs `work` in the journal if `who` has that role. If `reply` gets an error, nothing has changed.
  template <typename T>
  void change(const Principal& who, std::string_view role, Work<T> work, const Reply<T>& reply) {
    journal_.commit_or_not<T>(done_by(who, role, std::move(work)), reply);
  }
  // The same for work that only reads, which goes on when the log is damaged.
  void read(const Principal& who, std::string_view role, Work<Json> work, const Reply<Json>& reply) {
    journal_.read<Json>(done_by(who, role, std::move(work)), reply);
  }
  // The same test from memory, for what must work without the log.
  Result<Approver> person(const Principal& who, std::string_view role) const { return find(state_.roster, who, role); }

 private:
  static Result<Approver> find(const Roster& roster, const Principal& who, std::string_view role);
  template <typename T>
  static std::function<Result<T>(Store&)> done_by(const Principal& who, std::string_view role, Work<T> work) {
    return [who, role, work = std::move(work)](Store& store) -> Result<T> {
      TRY_SET(const Roster roster, store.approvers.load());
      TRY_SET(const Approver by, find(roster, who, role));
      return work(store, by);
    };
  }

  const LoopState& state_;
  Journal& journal_;
};

}  // namespace interlock::engine
