#include "audit/verify/expectations.h"

namespace interlock::audit {
namespace {

class Gatherer {
 public:
  Gatherer(const KeyHistory& keys, const Trust& trust) : keys_(keys), trust_(trust) {
    for (const WitnessKey& key : trust.witnesses) found_.witnesses.push_back({key});
  }

  // Returns the size that it covers, or 0 if it is bad. `listed_size` only names it.
  uint64_t take(std::string_view note, Expected::From from, uint64_t listed_size = 0) {
    const Result<Checkpoint> checkpoint = keys_.open(note);
    if (!checkpoint) {
      const std::string source = Expected{listed_size, {}, from}.source();
      report(found_.bad_checkpoint, Finding::Kind::bad_checkpoint, source + " is bad: " + checkpoint.error().message);
      return 0;
    }
    found_.checkpoints.push_back({checkpoint->size, checkpoint->root, from});
    if (from == Expected::From::log) found_.covered = std::max(found_.covered, checkpoint->size);
    return checkpoint->size;
  }

  void take_given() {
    found_.since_size = take(trust_.since, Expected::From::given);
    for (const WitnessKey& key : trust_.witnesses) count(key, *found_.since_size, cosigned_at(trust_.since, key));
  }

  void take_cosigned(const Cosigned& stored) {
    const uint64_t size = take(stored.note, Expected::From::witness, stored.size);
    const Result<WitnessKey> key = WitnessKey::parse(stored.witness);
    const std::optional<Millis> time = key ? cosigned_at(stored.note, *key).value_or(std::nullopt) : std::nullopt;
    if (time == stored.time && size == stored.size) return count(*key, size, time);
    report(found_.bad_witness, Finding::Kind::bad_cosignature,
           fmt::format("the stored cosignature at size {} is not its witness's", stored.size));
  }

  bool has_failed() const { return found_.bad_checkpoint.has_value(); }

  Expectations finish() {
    if (found_.covered == 0)
      report(found_.bad_checkpoint, Finding::Kind::bad_checkpoint, "the log has no signed checkpoint");
    for (const Witnessed& one : found_.witnesses) {
      if (one.size > 0) continue;
      report(found_.bad_witness, Finding::Kind::unwitnessed,
             fmt::format("no checkpoint of this log has a cosignature by the key given for {}", one.key.name));
    }
    std::ranges::stable_sort(found_.checkpoints, {}, &Expected::size);
    return std::move(found_);
  }

 private:
  static void report(std::optional<Finding>& first, Finding::Kind kind, std::string message) {
    if (!first) first = Finding{kind, {}, std::move(message)};
  }

  void count(const WitnessKey& key, uint64_t size, const Result<std::optional<Millis>>& time) {
    if (!time) report(found_.bad_witness, Finding::Kind::bad_cosignature, time.error().message);
    if (!time || !*time) return;
    auto known = std::ranges::find(found_.witnesses, key, &Witnessed::key);
    // Whoever rewrites a log can also make up a witness, so once an auditor names any, no other counts.
    if (known == found_.witnesses.end() && !trust_.witnesses.empty()) return;
    if (known == found_.witnesses.end()) known = found_.witnesses.insert(known, {key});
    if (size > known->size) *known = {key, size, **time};
  }

  const KeyHistory& keys_;
  const Trust& trust_;
  Expectations found_;
};

}  // namespace

std::string Expected::source() const {
  if (from == From::given) return "the checkpoint given";
  if (from == From::file) return "the home's checkpoint file";
  return fmt::format("the {} checkpoint at size {}", from == From::log ? "log's" : "cosigned", size);
}

Result<Expectations> Expectations::gather(const Snapshot& log, const KeyHistory& keys, const Trust& trust,
                                          const std::function<Result<void>()>& keep_going) {
  Gatherer gatherer(keys, trust);
  if (!trust.since.empty()) gatherer.take_given();
  if (!log.checkpoint_file().empty()) gatherer.take(log.checkpoint_file(), Expected::From::file);
  TRY(log.checkpoints().each([&](uint64_t size, const std::string& note) -> Result<bool> {
    TRY(keep_going());
    gatherer.take(note, Expected::From::log, size);
    return !gatherer.has_failed();
  }));
  TRY_SET(const std::vector<Rotation> rotations, log.rotations().all());
  for (const Rotation& rotation : rotations) gatherer.take(rotation.note, Expected::From::log);
  TRY(log.table<Cosignatures>().each([&](const Cosigned& stored) -> Result<bool> {
    TRY(keep_going());
    gatherer.take_cosigned(stored);
    return !gatherer.has_failed();
  }));
  return gatherer.finish();
}

std::span<const Expected> Expectations::at(uint64_t size) const {
  const auto found = std::ranges::equal_range(checkpoints, size, {}, &Expected::size);
  return {found.begin(), found.end()};
}

}  // namespace interlock::audit
