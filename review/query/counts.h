// Counts records by the values of some facets, as `--count-by` asks.
#pragma once

#include "audit/query/facets.h"
#include "review/read/task.h"

namespace interlock::review {

using CountedBy = std::vector<const audit::Facet*>;

constexpr size_t kMaxCountedBy = 3;
constexpr size_t kMaxCountedGroups = 200'000;

inline CountedBy read_counted_by(Fields& fields) {
  std::string names = lower(fields.text("count_by", Fields::Need::optional));
  std::ranges::replace(names, '-', '_');
  if (!fields.has("count_by")) return {};
  CountedBy counted_by;
  for (const std::string_view name : split(names, ',')) add_once(counted_by, audit::find_facet(trim(name)));
  if (!includes(counted_by, nullptr) && counted_by.size() <= kMaxCountedBy) return counted_by;
  Strings known;
  for (const audit::Facet& facet : audit::facets()) known.emplace_back(facet.name);
  std::ranges::sort(known);
  fields.reject(fmt::format("--count-by takes up to {} of these, with commas: {}", kMaxCountedBy, join(known, ", ")));
  return {};
}

class Counts {
 public:
  // Beside a verdict, a rule is read as its cause.
  Counts(const CountedBy& counted_by, bool is_about_verdicts)
      : counted_by_(counted_by), is_about_verdicts_(is_about_verdicts), owners_(owners_of(counted_by)) {}

  // A record is counted under each of its values, and not at all if it lacks one. Its approver and its vote are read
  // from each of `votes`.
  Result<void> add(const StoredRecord& record, std::span<const Record> votes, const Json& payload) {
    std::set<Strings> groups;
    for (const Record& vote : votes) {
      TRY_SET(const std::vector<Strings> more, groups_of(record, vote, payload));
      groups.insert(more.begin(), more.end());
    }
    uncounted_ += groups.empty() ? 1 : 0;
    for (const Strings& group : groups) ++counts_[group];
    return counts_.size() <= kMaxCountedGroups ? Result<void>() : too_many_groups();
  }

  // Times and scores in their own order, and anything else with the commonest first.
  Result<void> write(Output& output) const {
    std::vector<std::pair<Strings, int64_t>> counts(counts_.begin(), counts_.end());
    const audit::Facet::Kind first = counted_by_.front()->kind;
    std::ranges::stable_sort(counts, {}, [&](const auto& entry) -> int64_t {
      if (first == audit::Facet::Kind::number) return score_in(entry.first.front());
      return first == audit::Facet::Kind::time ? 0 : -entry.second;
    });
    for (const auto& [group, count] : counts) {
      Json row = Json::object({{"count", count}});
      for (size_t i = 0; i < owners_.size(); ++i)
        row.set(owners_[i], Json::parse(group[counted_by_.size() + i]).value_or(Json()));
      for (size_t i = 0; i < counted_by_.size(); ++i) {
        const audit::Facet& facet = *counted_by_[i];
        row.set(facet.name, facet.kind == audit::Facet::Kind::number ? Json(score_in(group[i])) : Json(group[i]));
      }
      TRY(output.row(row));
    }
    return {};
  }

  int64_t uncounted() const { return uncounted_; }

 private:
  // An agent chooses the names of its sessions and calls, so they are told apart only together with these fields.
  static Strings owners_of(const CountedBy& counted_by) {
    if (includes(counted_by, audit::find_facet("call"))) return {"agent", "user", "session"};
    return includes(counted_by, audit::find_facet("session")) ? Strings{"agent", "user"} : Strings();
  }

  static int64_t score_in(std::string_view text) { return static_cast<int64_t>(parse_count(text).value_or(0)); }

  static Failure too_many_groups() {
    return unavailable("that makes over {} counts; count by less, or narrow it with --from and --to",
                       kMaxCountedGroups);
  }

  Result<std::vector<Strings>> groups_of(const StoredRecord& record, const Record& vote, const Json& payload) const {
    std::vector<Strings> groups(1);
    for (const audit::Facet* facet : counted_by_) {
      const bool is_of_vote = facet->name == "approver" || facet->name == "vote";
      const bool is_cause = facet->name == "rule" && is_about_verdicts_ && record.verdict() != Verdict::allow;
      const Strings values = audit::counted_values_of(is_cause ? *audit::find_facet("deciding_rule") : *facet,
                                                      is_of_vote ? vote : record, payload);
      if (groups.size() * values.size() > kMaxCountedGroups) return too_many_groups();
      std::vector<Strings> longer;
      for (const Strings& group : groups) {
        for (const std::string& value : values) longer.emplace_back(group).push_back(value);
      }
      groups = std::move(longer);
    }
    for (Strings& group : groups) {
      for (const std::string& owner : owners_) group.push_back(record.json[owner].dump());
    }
    return groups;
  }

  const CountedBy& counted_by_;
  bool is_about_verdicts_;
  Strings owners_;
  std::map<Strings, int64_t> counts_;
  int64_t uncounted_ = 0;
};

}  // namespace interlock::review
