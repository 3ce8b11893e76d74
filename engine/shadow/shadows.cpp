#include "engine/shadow/shadows.h"

#include <unistd.h>

#include "engine/shadow/written.h"

namespace interlock::engine {
namespace {

// As parts of the cap. One sandbox cannot push out all that the others have kept.
constexpr int64_t kLargestPack = 4;
constexpr int64_t kSpentPack = 16;
// A pack's first changes are older than its last.
constexpr Millis kLostLabelsOutlast = 30 * kDay;

shadow::FileState state_of(const Fd& file) { return shadow::FileState::of(file.get()); }

}  // namespace

class Shadows::OfSession final : public sandbox::ShadowStore {
 public:
  OfSession(Shadows& shadows, int64_t session) : shadows_(shadows), session_(session) {}

  void open_pack(int64_t record, const shadow::PackHeader& header,
                 Reply<std::shared_ptr<sandbox::OpenPack>> reply) override {
    const auto keys_of = [id = session_](Store& store) -> Result<shadow::PackKeys> {
      TRY_SET(const Session session, store.sessions.get(id));
      TRY_SET(const SecretKey key, store.log.key(session.key));
      return shadow::PackKeys::of(key);
    };
    const auto create = [&shadows = shadows_, id = session_, record, header, reply](const shadow::PackKeys& keys) {
      Result<sandbox::OpenPack> pack = create_pack(shadows.state_.context.home, id, record, keys, header);
      pack ? reply(shadows.lend(std::move(*pack))) : reply(Failure(pack.error()));
    };
    shadows_.journal_.commit<shadow::PackKeys>(keys_of, then(reply, create));
  }

  int64_t room_for(const sandbox::OpenPack& pack) override { return shadows_.room_for(pack); }
  bool is_spent(const sandbox::OpenPack& pack) const override { return shadows_.is_spent(pack); }

  void record_written(int64_t decision, const shadow::Summary& written) override {
    const auto append = [id = session_, body = record::Written{{}, decision, std::ssize(written.files)},
                         payload = Json().set("written", written_list(written))](Store& store) -> Result<void> {
      TRY_SET(const Session session, store.sessions.get(id));
      TRY(store.append(session, body, payload));
      return {};
    };
    shadows_.journal_.commit_or_retry<void>(append, [](const Result<void>&) {});
  }

  void off_loop(net::Task work, net::Task done) override {
    shadows_.workers_.run<void>([task = std::move(work)] { return task(), Result<void>(); },
                                [next = std::move(done)](const Result<void>&) { next(); });
  }

 private:
  Shadows& shadows_;
  int64_t session_;
};

Shadows::Shadows(net::Loop& loop, Journal& journal, const LoopState& state)
    : journal_(journal), state_(state), expiry_(loop), workers_(loop) {
  tidy();
}

std::shared_ptr<sandbox::ShadowStore> Shadows::for_session(int64_t session) {
  return std::make_shared<OfSession>(*this, session);
}

std::shared_ptr<void> Shadows::lock_for_undo(int64_t session) {
  if (!undoing_->insert(session).second) return nullptr;
  return {undoing_.get(), [undoing = undoing_, session](void*) { undoing->erase(session); }};
}

std::shared_ptr<sandbox::OpenPack> Shadows::lend(sandbox::OpenPack pack) {
  pack.leaves_out = state_.context.policy->undo.leave_out;
  // Most sandboxes change nothing.
  const int64_t empty = state_of(pack.file).size;
  const auto give_back = [empty](sandbox::OpenPack* given) {
    const std::unique_ptr<sandbox::OpenPack> owned(given);
    if (state_of(owned->file).size != empty || shadow::status_of(owned->file) != shadow::PackStatus::whole) return;
    discard_unused_pack(*owned);
  };
  std::shared_ptr<sandbox::OpenPack> lent(new sandbox::OpenPack(std::move(pack)), give_back);
  lent_[lent->path] = {lent, wall_clock(), empty};
  return lent;
}

void Shadows::measure() {
  for (auto one = lent_.begin(); one != lent_.end();) {
    const std::shared_ptr<sandbox::OpenPack> pack = one->second.pack.lock();
    struct stat status{};
    const int64_t size = pack                                        ? state_of(pack->file).size
                         : ::lstat(one->first.c_str(), &status) == 0 ? status.st_size
                                                                     : 0;
    has_changed_ = has_changed_ || !pack || size != one->second.size;
    used_ += size - std::exchange(one->second.size, size);
    one = pack ? std::next(one) : lent_.erase(one);
  }
}

// Closed packs give way, so only the other open ones count.
int64_t Shadows::room_for(const sandbox::OpenPack& pack) {
  int64_t others = 0;
  for (const auto& [path, lent] : lent_) others += path == pack.path || lent.pack.expired() ? 0 : lent.size;
  return std::clamp<int64_t>(cap() - others, 0, cap() / kLargestPack);
}

bool Shadows::is_spent(const sandbox::OpenPack& pack) const {
  const shadow::FileState state = state_of(pack.file);
  const Lent& lent = lent_.at(pack.path);
  const bool is_old = state.size > lent.empty_size && wall_clock() - lent.opened > kDay;
  return state.names == 0 || state.size >= cap() / kSpentPack || is_old ||
         shadow::status_of(pack.file) == shadow::PackStatus::full;
}

void Shadows::tidy() {
  if (is_trimming_ || state_.is_stopping) return;
  measure();
  const rules::Policy& policy = *state_.context.policy;
  if (trimmed_for_ == policy.undo && !(has_changed_ && used_ > cap())) return;
  const Millis before =
      wall_clock() -
      (policy.payload_days > 0 ? std::min(policy.payload_days, policy.undo.days) : policy.undo.days) * kDay;
  if (std::exchange(trimmed_for_, policy.undo) != policy.undo) {
    expiry_.set(kHour, [this] { trimmed_for_.reset(); });
    journal_.commit<void>(
        [before](Store& store) { return store.file_labels.forget_lost_before(before - kLostLabelsOutlast); },
        [](const Result<void>&) {});
  }
  std::set<std::string> in_use;
  for (const auto& lent : lent_) in_use.insert(lent.first);
  has_changed_ = false;
  is_trimming_ = true;
  workers_.run<int64_t>(
      [home = state_.context.home, before, bytes = cap(), in_use] { return trim_packs(home, before, bytes, in_use); },
      [this](const Result<int64_t>& left) {
        is_trimming_ = false;
        used_ = left.value_or(used_);
      });
}

}  // namespace interlock::engine
