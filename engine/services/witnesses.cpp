#include "engine/services/witnesses.h"

#include "audit/witness/alarms.h"
#include "audit/witness/witnessing.h"
#include "base/os/diagnostics.h"
#include "base/text/path.h"

namespace interlock::engine {
namespace {

constexpr int kOffersInARow = 3;
constexpr Millis kPatienceAtShutdown = 5 * kSecond;

using AnswerKind = audit::WitnessAnswer::Kind;

void sound_alarm(const record::Record& alarm) {
  diagnose(Severity::error, "alarm",
           fmt::format("ALARM: {}. See `interlock audit witnesses`", audit::describe_alarm(alarm)));
}

struct Concluded {
  std::string error;
  std::optional<uint64_t> offer_again_from;
  std::optional<record::Record> new_alarm;
};

Result<Concluded> conclude_offer(Store& store, const WitnessKey& key, const audit::WitnessAnswer& answer) {
  if (answer.kind == AnswerKind::cosigned) {
    TRY(store.log.table<audit::Cosignatures>().add(answer.cosigned));
    return Concluded();
  }
  // By the log's size now, not the offer's: anyone may have shown the witness a later checkpoint meanwhile.
  const bool is_fork = answer.kind == AnswerKind::fork;
  if (!is_fork && std::cmp_less_equal(answer.its_size, store.log.size()))
    return Concluded{"it keeps naming another size", answer.its_size};
  using Problem = record::Alarm::Problem;
  const record::Alarm found{key.text(), is_fork ? Problem::fork : Problem::rollback,
                            static_cast<int64_t>(answer.its_size), store.log.size()};
  TRY_SET(std::optional<record::Record> alarm, audit::raise_alarm(store.log, found));
  return Concluded{"it refuses this log, having seen other records", {}, std::move(alarm)};
}

}  // namespace

// One witness, and one offer at a time.
class Witnesses::Link : public std::enable_shared_from_this<Link> {
 public:
  Link(net::Loop& loop, const LoopState& state, Journal& journal)
      : loop_(loop), state_(state), journal_(journal), pause_(loop) {}

  void configure(WitnessSettings settings) { settings_ = std::move(settings); }
  const std::string& error() const { return error_; }

  // `waiter` is held until an exchange that began after this call has ended.
  void exchange(std::shared_ptr<void> waiter = {}) {
    waiting_.push_back(std::move(waiter));
    if (served_.empty()) start();
  }

 private:
  template <typename T, typename Next>
  Reply<T> or_end(Next next) {
    return [weak = weak_from_this(), next = std::move(next)](const Result<T>& result) {
      if (const auto self = weak.lock()) result ? next(*result) : self->end(result.error().message);
    };
  }

  void start() {
    pause_.cancel();
    served_ = std::exchange(waiting_, {});
    offers_ = 0;
    offer({});
  }

  // The journal replies only after its commit, so no witness sees a checkpoint that a power cut could take back.
  void offer(std::optional<uint64_t> its_size) {
    using MaybeOffer = std::optional<audit::Offer>;
    ++offers_;
    journal_.commit<MaybeOffer>(
        [key = settings_.key, its_size](Store& store) { return audit::make_offer(store.log, key, its_size); },
        or_end<MaybeOffer>([this](const MaybeOffer& made) { made ? post(*made) : end(""); }));
  }

  void post(const audit::Offer& made) {
    net::ClientRequest request{.url = settings_.url, .headers = {{"Content-Type", "text/plain"}}, .body = made.body};
    if (!settings_.ca_file.empty()) request.ca_file = join_path(state_.context.home, settings_.ca_file);
    sending_ = net::send_request(loop_, std::move(request),
                                 or_end<net::ClientResponse>([this, made](const net::ClientResponse& response) {
                                   take(audit::read_answer(made, settings_.key, response.status, response.body));
                                 }));
  }

  void take(const audit::WitnessAnswer& answer) {
    if (answer.kind == AnswerKind::failed) return end(answer.error);
    journal_.commit<Concluded>(
        [key = settings_.key, answer](Store& store) { return conclude_offer(store, key, answer); },
        or_end<Concluded>([this](const Concluded& done) {
          if (done.new_alarm) sound_alarm(*done.new_alarm);
          done.offer_again_from&& offers_ < kOffersInARow ? offer(done.offer_again_from) : end(done.error);
        }));
  }

  void end(const std::string& error) {
    // Each change is said once.
    if (std::exchange(error_, error) != error) {
      diagnose(error.empty() ? Severity::info : Severity::warning, "witness",
               fmt::format("witness {}: {}", settings_.key.name, error.empty() ? "it works again" : error));
    }
    const auto released = std::exchange(served_, {});
    if (!waiting_.empty()) return start();
    if (!state_.is_stopping) pause_.set(settings_.every_seconds * kSecond, [this] { exchange(); });
  }

  net::Loop& loop_;
  const LoopState& state_;
  Journal& journal_;
  WitnessSettings settings_;
  std::vector<std::shared_ptr<void>> served_;  // by the exchange under way; empty if there is none
  std::vector<std::shared_ptr<void>> waiting_;
  int offers_ = 0;
  std::string error_;
  net::Timer pause_;
  net::Pending sending_;
};

Witnesses::Witnesses(net::Loop& loop, const LoopState& state, Journal& journal)
    : loop_(loop),
      state_(state),
      journal_(journal),
      soon_(loop),
      patience_(loop),
      listener_(journal.events().subscribe([this](const record::Record& event) {
        // After the rest of the commit's replies, which put the policy in force.
        if (event.is<record::Policy>()) soon_.set(0, [this] { follow_policy(); });
      })) {
  using Alarms = std::vector<audit::StoredRecord>;
  journal.commit<Alarms>(
      [](Store& store) { return store.log.table<audit::Alarms>().open(); },
      [](const Result<Alarms>& open) { std::ranges::for_each(open.value_or(Alarms()), sound_alarm); });
  follow_policy();
}

Witnesses::~Witnesses() = default;

void Witnesses::follow_policy() {
  auto earlier = std::exchange(links_, {});
  for (const WitnessSettings& settings : state_.context.policy->witnesses) {
    auto kept = earlier.extract(settings.key.text());
    const auto link = links_[settings.key.text()] =
        kept ? kept.mapped() : std::make_shared<Link>(loop_, state_, journal_);
    link->configure(settings);
    link->exchange();
  }
}

void Witnesses::send(const net::Task& done) {
  const std::shared_ptr<void> waiter(nullptr, [&loop = loop_, done](void*) { loop.post(done); });
  for (const auto& entry : links_) entry.second->exchange(waiter);
}

// Dropping the links ends their exchanges, which lets go of the waiter.
void Witnesses::finish(const net::Task& done) {
  patience_.set(kPatienceAtShutdown, [this] { links_.clear(); });
  send(done);
}

void Witnesses::status(const Reply<Json>& reply) {
  std::vector<WitnessKey> keys;
  for (const WitnessSettings& settings : state_.context.policy->witnesses) keys.push_back(settings.key);
  std::map<std::string, std::string> errors;
  for (const auto& [key, link] : links_) errors[key] = link->error();
  const auto work = [keys, errors](Store& store) -> Result<Json> {
    TRY_SET(Json status, audit::witness_status(store.log, keys));
    return status.set("witnesses", json_array(status["witnesses"].items(), [&](Json one) {
                        const auto error = errors.find(one["key"].string());
                        if (error != errors.end() && !error->second.empty()) one.set("error", error->second);
                        return one.set("in_policy", error != errors.end());
                      }));
  };
  journal_.read<Json>(work, reply);
}

}  // namespace interlock::engine
