#include <chrono>
#include <set>
#include <thread>

#include "audit/query/facets.h"
#include "review/disclosure.h"
#include "review/filter.h"
#include "review/sieve.h"
#include "review/task.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

constexpr size_t kMaxCountedBy = 3;
constexpr size_t kMaxCountedGroups = 200'000;
// Whoever follows for longer asks again, so that a role that was taken away ends it.
constexpr int64_t kMaxFollowSeconds = 300;
constexpr auto kFollowPause = std::chrono::milliseconds(200);
constexpr Millis kLastWritableTime = 253'402'300'799'999;  // the end of the year 9999

using CountedBy = std::vector<const audit::Facet*>;

struct Question {
  audit::Query wanted;
  Paging paging;
  CountedBy counted_by;
  bool shows_payloads = false;
  bool reveals = false;
  bool is_evidence = false;
  std::optional<int64_t> follow_seconds;
  bool shows_answers = false;

  bool is_about(std::string_view facet) const {
    return wanted.equal.contains(facet) || includes(counted_by, audit::find_facet(facet));
  }
  bool counts_payloads() const { return std::ranges::any_of(counted_by, &audit::Facet::needs_payload); }
  bool reads_payloads() const { return shows_payloads || wanted.needs_payloads() || counts_payloads(); }
};

CountedBy read_counted_by(Fields& fields) {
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

Question read_question(Fields& fields) {
  Question asked{read_filter(fields),
                 read_paging(fields),
                 read_counted_by(fields),
                 fields.flag("payloads"),
                 fields.flag("reveal"),
                 fields.flag("evidence"),
                 fields.integer("follow_seconds", 1, kMaxFollowSeconds),
                 fields.flag("answers")};
  const bool is_paged = fields.has("after") || fields.has("before") || fields.has("limit") || asked.paging.newest;
  asked.is_evidence = asked.is_evidence || !asked.counted_by.empty();
  if (asked.is_evidence && (is_paged || asked.follow_seconds)) {
    fields.reject(
        "--evidence and --count-by cover a whole period, so they take no --limit, --newest, --after, --before or "
        "--follow; narrow them with --from and --to");
  }
  if (asked.shows_payloads && !asked.counted_by.empty()) fields.reject("--count-by shows no payloads; leave one out");
  if (asked.reveals && !asked.shows_payloads) fields.reject("--reveal needs --payloads");
  if (asked.follow_seconds && (asked.paging.newest || fields.has("before")))
    fields.reject("--follow goes forward, so it takes no --newest or --before; --from now leaves out the past");
  if (asked.follow_seconds && asks_about_calls(asked.wanted) && (fields.has("approver") || fields.has("vote")))
    fields.reject("--follow sees a call before anyone has answered it; follow the votes with --kind approval");
  return asked;
}

// An agent chooses the names of its sessions and calls, so they are told apart only together with these fields.
Strings owners_of(const CountedBy& counted_by) {
  if (includes(counted_by, audit::find_facet("call"))) return {"agent", "user", "session"};
  return includes(counted_by, audit::find_facet("session")) ? Strings{"agent", "user"} : Strings();
}

// Turns the records of one snapshot into rows or counts.
class Sifter {
 public:
  Sifter(audit::Source& source, const Question& asked)
      : asked_(asked),
        owners_(owners_of(asked.counted_by)),
        sieve_(source, asked.wanted, asked.is_evidence ? Reading::whole : Reading::indexed),
        discloser_(source, asked.reveals) {
    for (const audit::Facet* facet : asked.counted_by) sieve_.blind_spots().consider(facet->name);
  }

  const audit::Query& query() const { return sieve_.query(); }

  // Null if the record does not match.
  Result<Json> row_of(const Json& envelope) {
    TRY_SET(const bool holds, is_echo(envelope) ? false : sieve_.holds(envelope));
    if (!holds) return Json();
    Json row = envelope;
    if (!asked_.counted_by.empty()) return row;
    if (asked_.shows_answers || asked_.shows_payloads || sieve_.asks_about_votes()) {
      TRY_SET(const Json answer, sieve_.answer_to(envelope));
      if (!answer.is_null()) row.set("answer", answer);
    }
    const bool tells_folder = asked_.wanted.equal.contains("file") && envelope["kind"] == Json("decision");
    if ((!asked_.shows_payloads && !tells_folder) || envelope["payload"].is_null()) return row;
    TRY_SET(const audit::Payload payload, read_payload(envelope));
    if (payload.erased || payload.damaged) return row.set(payload.erased ? "payload_erased" : "payload_damaged", true);
    if (tells_folder) {
      if (const auto folder = audit::folder_holding(asked_.wanted, payload.content)) row.set("by_folder", *folder);
    }
    return asked_.shows_payloads ? row.set("content", payload.content) : row;
  }

  // A record is counted under each of its values, and not at all if it lacks one.
  Result<void> count(const Json& envelope) {
    TRY_SET(const audit::Payload payload, asked_.counts_payloads() ? read_payload(envelope) : audit::Payload());
    // A call is counted under each vote on it.
    Json::Array votes(1, envelope);
    if ((asked_.is_about("approver") || asked_.is_about("vote")) && asks_about_calls(asked_.wanted)) {
      TRY_SET(votes, sieve_.votes_on(envelope));
    }
    std::set<Strings> groups;
    for (const Json& vote : votes) {
      TRY_SET(const std::vector<Strings> more, groups_of(envelope, vote, payload.content));
      groups.insert(more.begin(), more.end());
    }
    uncounted_ += groups.empty() ? 1 : 0;
    for (const Strings& group : groups) ++counts_[group];
    return counts_.size() <= kMaxCountedGroups ? Result<void>() : too_many_groups();
  }

  // Times and scores in their own order, and anything else with the commonest first.
  Result<void> give_counts(Output& output) const {
    std::vector<std::pair<Strings, int64_t>> counts(counts_.begin(), counts_.end());
    const audit::Facet::Kind first = asked_.counted_by.front()->kind;
    std::ranges::stable_sort(counts, {}, [&](const auto& entry) -> int64_t {
      if (first == audit::Facet::Kind::number) return score_in(entry.first.front());
      return first == audit::Facet::Kind::time ? 0 : -entry.second;
    });
    for (const auto& [group, count] : counts) {
      Json row = Json::object({{"count", count}});
      for (size_t i = 0; i < owners_.size(); ++i)
        row.set(owners_[i], Json::parse(group[asked_.counted_by.size() + i]).value_or(Json()));
      for (size_t i = 0; i < asked_.counted_by.size(); ++i) {
        const audit::Facet& facet = *asked_.counted_by[i];
        row.set(facet.name, facet.kind == audit::Facet::Kind::number ? Json(score_in(group[i])) : Json(group[i]));
      }
      TRY(output.row(row));
    }
    return {};
  }

  int64_t erased() const { return erased_ + sieve_.erased(); }
  Strings unseen() { return sieve_.blind_spots().sentences(); }
  int64_t uncounted() const { return uncounted_; }

 private:
  static int64_t score_in(std::string_view text) { return static_cast<int64_t>(parse_count(text).value_or(0)); }
  static Failure too_many_groups() {
    return unavailable("that makes over {} counts; count by less, or narrow it with --from and --to",
                       kMaxCountedGroups);
  }

  // A connection's end, and a command's list of those that were held, repeat the verdict and the destination of the
  // connection's own decision. They are counted only for someone who asks about kinds of record.
  bool is_echo(const Json& envelope) const {
    if (asked_.counted_by.empty() || asked_.is_about("kind") || asked_.is_about("outcome")) return false;
    const std::string& kind = envelope["kind"].string();
    return (asked_.is_about("verdict") || asked_.is_about("destination")) &&
           (kind == "connection" || kind == "outcome") && envelope["decision"].integer() > 0;
  }

  Result<std::vector<Strings>> groups_of(const Json& envelope, const Json& vote, const Json& payload) const {
    std::vector<Strings> groups(1);
    for (const audit::Facet* facet : asked_.counted_by) {
      const bool is_of_vote = facet->name == "approver" || facet->name == "vote";
      // Beside a verdict, a rule is read as its cause.
      const bool is_cause = facet->name == "rule" && asked_.is_about("verdict") && envelope["verdict"] != Json("allow");
      const Strings values = audit::counted_values_of(is_cause ? *audit::find_facet("deciding_rule") : *facet,
                                                      is_of_vote ? vote : envelope, payload);
      if (groups.size() * values.size() > kMaxCountedGroups) return too_many_groups();
      std::vector<Strings> longer;
      for (const Strings& group : groups) {
        for (const std::string& value : values) longer.emplace_back(group).push_back(value);
      }
      groups = std::move(longer);
    }
    for (Strings& group : groups) {
      for (const std::string& owner : owners_) group.push_back(envelope[owner].dump());
    }
    return groups;
  }

  Result<audit::Payload> read_payload(const Json& envelope) {
    Result<audit::Payload> payload = discloser_.payload(envelope);
    erased_ += payload && payload->erased ? 1 : 0;
    return payload;
  }

  const Question& asked_;
  Strings owners_;
  Sieve sieve_;
  Discloser discloser_;
  int64_t erased_ = 0;
  int64_t uncounted_ = 0;
  std::map<Strings, int64_t> counts_;
};

Result<Json> browse_records(audit::Source& source, const Question& asked, Output& output) {
  Sifter sifter(source, asked);
  TRY_SET(Json summary, read_page(source, sifter.query(), asked.paging, output,
                                  [&](const Json& envelope) { return sifter.row_of(envelope); }));
  return summary.set("erased", sifter.erased()).set("unseen", sifter.unseen());
}

// Each look has a snapshot of its own, since one that stayed open would make the log's WAL grow.
Result<Json> follow_records(audit::Source& first, Question asked, Output& output) {
  using Reach = audit::Source::Reach;
  const auto until = std::chrono::steady_clock::now() + std::chrono::seconds(asked.follow_seconds.value_or(0));
  TRY(first.database().run("COMMIT"));
  int64_t matched = 0;
  int64_t erased = 0;
  for (;; std::this_thread::sleep_for(kFollowPause)) {
    // Some slack, for a record that has its time and is not yet committed.
    const bool is_over = asked.wanted.period.to && wall_clock() > *asked.wanted.period.to + 10 * kSecond;
    TRY_SET(audit::Source source,
            audit::Source::open(first.home(), first.has_payloads() ? Reach::payloads : Reach::envelopes));
    TRY_SET(const Json page, browse_records(source, asked, output));
    TRY(output.progress(0, 0));
    if (!source.damage().empty()) TRY(first.note_damage({Error::Kind::invalid, source.damage()}));
    matched += page["matched"].integer();
    erased += page["erased"].integer();
    asked.paging.limit -= page["matched"].integer();
    asked.paging.run.first = std::max(asked.paging.run.first, source.size());
    const bool has_ended = is_over || asked.paging.limit == 0;
    if (!has_ended && std::chrono::steady_clock::now() < until) continue;
    Json summary = Json::object({{"matched", matched}, {"erased", erased}, {"size", source.size()}});
    return has_ended ? summary : summary.set("next", Json().set("after", asked.paging.run.first - 1));
  }
}

Result<Json> gather_evidence(audit::Source& source, const Question& asked, Output& output) {
  Sifter sifter(source, asked);
  int64_t matched = 0;
  TRY_SET(const audit::Coverage coverage,
          walk(source, asked.wanted.period, output, [&](const Json& envelope, const std::string&) -> Result<void> {
            TRY_SET(const Json row, sifter.row_of(envelope));
            if (row.is_null()) return {};
            ++matched;
            return asked.counted_by.empty() ? output.row(row) : sifter.count(envelope);
          }));
  Json summary = Json::object({{"ok", source.damage().empty()},
                               {"matched", matched},
                               {"erased", sifter.erased()},
                               {"unseen", sifter.unseen()},
                               {"size", source.size()}});
  source.damage().empty() ? summary.set("coverage", coverage.json()) : summary.set("problem", source.damage());
  if (asked.counted_by.empty()) return summary;
  TRY(sifter.give_counts(output));
  return summary.set("uncounted", sifter.uncounted());
}

}  // namespace

Task query_task(Fields& fields) {
  const Question typed = read_question(fields);
  return {.reads_payloads = typed.reads_payloads(),
          .run = [typed](audit::Source& source, Output& output) -> Result<Json> {
            Question asked = typed;
            TRY_SET(asked.wanted,
                    with_full_paths(source, typed.wanted, typed.is_evidence ? Reading::whole : Reading::indexed));
            TRY_SET(Json summary, asked.is_evidence      ? gather_evidence(source, asked, output)
                                  : asked.follow_seconds ? follow_records(source, asked, output)
                                                         : browse_records(source, asked, output));
            const auto& [from, to] = asked.wanted.period;
            if (from) summary.set("from", format_time(std::max<Millis>(*from, 0)));
            if (to) summary.set("to", format_time(std::clamp<Millis>(*to, 0, kLastWritableTime)));
            return summary;
          }};
}

}  // namespace interlock::review
