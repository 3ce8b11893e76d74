#include "setup/preview/suggest.h"

#include <set>

#include "rules/load/load.h"

namespace interlock::preview {
namespace {

// Each that is tried costs a judging of every call.
constexpr size_t kMaxTried = 12;
constexpr size_t kMaxSuggested = 5;

struct HeldCall {
  Verdict verdict = Verdict::ask;
  bool is_guarded = false;
  std::string cause;
};
using HeldCalls = std::map<int64_t, HeldCall>;
using Selection = std::vector<Draft>;

struct Candidate {
  Draft draft;
  std::set<int64_t> calls;  // that it may let pass; once it is tried, that it does
};

void note(HeldCalls& calls, int64_t call, const rules::Policy& policy, const Held& held,
          const rules::Scanner& scanner) {
  HeldCall& known =
      calls.try_emplace(call, HeldCall{.cause = scanner.masked(std::string_view(held.cause()))}).first->second;
  known.verdict = std::max(known.verdict, held.verdict());
  known.is_guarded = known.is_guarded || is_guarded(policy, held);
}

class Search {
 public:
  Search(PolicyPtr policy, const PastCalls& past) : policy_(std::move(policy)), past_(past) {}

  Result<Suggestions> run() {
    TRY_SET(std::vector<Candidate> candidates, survey());
    TRY(try_alone(candidates));
    return try_together(greediest(std::move(candidates)));
  }

 private:
  Result<std::vector<Candidate>> survey() {
    std::map<std::pair<Draft::Kind, std::string>, Candidate> found;
    const auto held = [&](size_t, int64_t call, const Held& one, const rules::Scanner& scanner) {
      note(before_, call, *policy_, one, scanner);
      for (const Draft& draft : drafts_for(*policy_, one, scanner)) {
        Candidate& candidate = found.try_emplace({draft.kind, draft.name}, Candidate{draft}).first->second;
        candidate.draft.add(draft);
        candidate.calls.insert(call);
      }
    };
    TRY(past_({policy_}, {held, [&](int64_t call) { refused_.insert(call); }}));
    // Where an agent tried to send a secret, or a person said no, is no place to open, even for other calls.
    const auto is_kept = [&](int64_t call) { return before_.at(call).is_guarded || refused_.contains(call); };
    std::vector<Candidate> candidates;
    for (auto& [name, candidate] : found) {
      if (std::ranges::none_of(candidate.calls, is_kept)) candidates.push_back(std::move(candidate));
    }
    std::ranges::stable_sort(candidates, std::greater(), [](const Candidate& one) { return one.calls.size(); });
    candidates.resize(std::min(candidates.size(), kMaxTried));
    return candidates;
  }

  // What is held with each selection added. Nothing for one that does not load, or that lifts what it must not.
  Result<std::vector<std::optional<HeldCalls>>> judge_with(const std::vector<Selection>& selections) const {
    std::vector<std::optional<HeldCalls>> outcomes(selections.size());
    std::vector<PolicyPtr> policies;
    std::vector<HeldCalls*> heard;
    for (size_t i = 0; i < selections.size(); ++i) {
      std::vector<Noted> noted;
      for (const Draft& draft : selections[i]) noted.push_back({draft});
      const Result<PolicyPtr> policy = rules::load_policy_with(*policy_, as_toml(noted));
      if (!policy) continue;
      policies.push_back(*policy);
      heard.push_back(&outcomes[i].emplace());
    }
    const auto held = [&](size_t policy, int64_t call, const Held& one, const rules::Scanner& scanner) {
      note(*heard[policy], call, *policies[policy], one, scanner);
    };
    if (!policies.empty()) TRY(past_(policies, {held, [](int64_t) {}}));
    for (std::optional<HeldCalls>& outcome : outcomes) {
      if (outcome && lifts_a_guard(*outcome)) outcome.reset();
    }
    return outcomes;
  }

  bool lifts_a_guard(const HeldCalls& after) const {
    return std::ranges::any_of(before_, [&](const auto& one) {
      const auto now = after.find(one.first);
      if (now == after.end()) return one.second.is_guarded || refused_.contains(one.first);
      return now->second.verdict < one.second.verdict;
    });
  }

  Result<void> try_alone(std::vector<Candidate>& candidates) const {
    std::vector<Selection> selections;
    std::ranges::transform(candidates, std::back_inserter(selections),
                           [](const Candidate& one) { return Selection{one.draft}; });
    TRY_SET(const auto outcomes, judge_with(selections));
    for (size_t i = 0; i < candidates.size(); ++i) {
      const std::optional<HeldCalls>& after = outcomes[i];
      candidates[i].calls.clear();
      for (const auto& [call, held] : before_) {
        if (after && after->size() < before_.size() && !after->contains(call)) candidates[i].calls.insert(call);
      }
    }
    return {};
  }

  // Each time the one that removes the most of what is left.
  static Selection greediest(std::vector<Candidate> candidates) {
    Selection chosen;
    while (chosen.size() < kMaxSuggested) {
      const auto best = std::ranges::max_element(candidates, {}, [](const Candidate& one) { return one.calls.size(); });
      if (best == candidates.end() || best->calls.empty()) break;
      chosen.push_back(best->draft);
      const std::set<int64_t> removed = best->calls;
      for (Candidate& other : candidates)
        std::erase_if(other.calls, [&](int64_t call) { return removed.contains(call); });
    }
    return chosen;
  }

  // One may undo or widen another, so the figures are those of each together with all before it.
  Result<Suggestions> try_together(const Selection& order) const {
    std::vector<Selection> selections;
    for (auto end = order.begin(); end != order.end();) selections.emplace_back(order.begin(), ++end);
    TRY_SET(const auto outcomes, judge_with(selections));
    Suggestions suggestions{.held = before_.size()};
    const HeldCalls* left = &before_;
    for (size_t i = 0; i < order.size(); ++i) {
      const std::optional<HeldCalls>& after = outcomes[i];
      if (!after || after->size() >= left->size()) break;
      suggestions.chosen.push_back({order[i], left->size() - after->size()});
      left = &*after;
    }
    for (const auto& [call, held] : *left) ++suggestions.remaining[held.cause];
    return suggestions;
  }

  PolicyPtr policy_;
  const PastCalls& past_;
  HeldCalls before_;
  std::set<int64_t> refused_;
};

}  // namespace

Result<Suggestions> suggest(const PolicyPtr& policy, const PastCalls& past) { return Search(policy, past).run(); }

}  // namespace interlock::preview
