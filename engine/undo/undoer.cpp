#include "engine/undo/undoer.h"

#include "engine/undo/undo_job.h"

namespace interlock::engine {

Reply<Json> Undoer::counted(const Reply<Json>& reply) {
  ++under_way_;
  return [this, reply](Result<Json> answer) {
    reply(std::move(answer));
    if (--under_way_ == 0 && idle_) std::exchange(idle_, nullptr)();
  };
}

void Undoer::when_idle(net::Task done) { under_way_ == 0 ? done() : void(idle_ = std::move(done)); }

void Undoer::list(const Listing& listing, const Reply<Json>& reply) {
  const Reply<Json> answer = counted(reply);
  Workers& workers = services_.shadows.workers();
  const auto show = [this, &workers, listing, answer](const std::shared_ptr<ChangedSession>& changed) {
    const Context context = services_.state.context_for(changed->session.caller).value_or(services_.state.context);
    const auto render = [&workers, changed, context, listing, answer](const StepTitles& titles) {
      workers.run<Json>([=] { return list_changes(*changed, context, listing, titles); }, answer);
    };
    services_.journal.commit<StepTitles>(
        [changed, listing](Store& store) { return title_steps(store, *changed, listing); }, then(answer, render));
  };
  find_changed_session(services_.api, workers, services_.state.context.home, listing.query, then(answer, show));
}

void Undoer::undo(const UndoOrder& order, const Reply<Json>& reply) {
  const Reply<Json> answer = counted(reply);
  const auto start = [this, order, answer](const std::shared_ptr<ChangedSession>& changed) {
    std::make_shared<UndoJob>(services_, order, changed)->run(answer);
  };
  find_changed_session(services_.api, services_.shadows.workers(), services_.state.context.home, order.query,
                       then(answer, start));
}

}  // namespace interlock::engine
