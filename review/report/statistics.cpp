#include "review/report/statistics.h"

#include "audit/query/facets.h"
#include "review/filter.h"
#include "review/report/statistics_uptime.h"
#include "review/walk.h"

namespace interlock::review {
namespace {

constexpr int64_t kMaxSteps = 62;
constexpr int64_t kScoreBands = 10;

// The list that the records of a kind go into, as they are.
constexpr std::pair<std::string_view, const char*> kListedKinds[] = {
    {"policy_refused", "policies"}, {"enrol", "roster"},     {"revoke", "roster"},  {"clear", "clears"},
    {"access", "readers"},          {"signoff", "signoffs"}, {"erase", "erasures"}, {"erased", "erasures"},
    {"erase_refused", "erasures"},  {"hold", "holds"},       {"alarm", "alarms"},   {"rotate", "rotations"},
    {"planted", "planted"}};

Millis step_for(Millis span) {
  for (const Millis step : {kSecond, 5 * kSecond, 15 * kSecond, kMinute, 5 * kMinute, 15 * kMinute, kHour, 3 * kHour,
                            6 * kHour, kDay, 2 * kDay, 7 * kDay}) {
    if (span / step < kMaxSteps) return step;
  }
  return ((span / (kMaxSteps * kDay)) + 1) * kDay;
}

class Statistician {
 public:
  Statistician(audit::Source& source, const audit::Period& period, TimeSpan span)
      : source_(source),
        step_(step_for(span.last - span.first)),
        start_(span.first / step_ * step_),
        activity_((std::max<Millis>(span.last - start_, 0) / step_) + 1, verdict_counters()),
        uptime_(period) {
    for (const auto& [kind, list] : kListedKinds) lists_[list];
    for (const char* list :
         {"held", "denied", "grants", "stops", "watched", "unjudged", "unknown_outcomes", "clock_steps"})
      lists_[list];
  }

  Uptime& uptime() { return uptime_; }

  Result<void> take(const Json& envelope) {
    const std::string& kind = envelope["kind"].string();
    kinds_.add(kind);
    uptime_.take(envelope);
    // One step of the clock marks every record until it has caught up.
    const bool is_behind = envelope.find("clock") != nullptr;
    if (!std::exchange(clock_behind_, is_behind) && is_behind) lists_["clock_steps"].add(envelope);
    for (const auto& [listed, list] : kListedKinds) {
      if (listed == kind) lists_[list].add(envelope);
    }
    if (kind == "decision") take_decision(envelope);
    if (kind == "outcome") take_outcome(envelope);
    if (kind == "halt" || kind == "resume") take_stop(envelope);
    if (kind == "file_labels" && envelope.find("by") != nullptr) lists_["clears"].add(envelope);
    // Each start records its policy again.
    if (kind == "policy" && std::exchange(policy_, envelope["policy"].string()) != envelope["policy"].string())
      lists_["policies"].add(envelope);
    if (kind == "connection") {
      for (const char* way : {"bytes_sent", "bytes_received"}) traffic_.add(way, envelope[way].integer());
    }
    return kind == "approval" ? take_answer(envelope) : Result<void>();
  }

  Json json() const {
    Json lists = Json::object();
    for (const auto& [name, list] : lists_) lists.set(name, list.json());
    const auto counts = [](const Counters& counters) { return counters.json(); };
    const auto approver = [](const auto& entry) {
      return entry.second.votes.json().set("name", entry.first).set("time_to_decide", entry.second.times.json());
    };
    return Json::object(
        {{"v", kStatisticsVersion},
         {"kinds", kinds_.json()},
         {"calls", calls_.json()},
         {"activity",
          Json::object({{"start", format_time(start_)}, {"step_ms", step_}, {"steps", json_array(activity_, counts)}})},
         {"scores", json_array(scores_, counts)},
         {"tools", tools_.json()},
         {"agents", agents_.json()},
         {"rules", rules_.json()},
         {"requests", requests_.json().set("unanswered", open_.size())},
         {"approvers", json_array(approvers_, approver)},
         {"time_to_decide", times_.json()},
         {"outcomes", outcomes_.json()},
         {"traffic", traffic_.json()},
         {"gaps", uptime_.json()},
         {"lists", lists}});
  }

 private:
  struct Voter {
    Counters votes{"approved", "refused", "grants", "key_exposed"};
    Durations times;
  };

  void take_decision(const Json& call) {
    const std::string& verdict = call["verdict"].string();
    const std::string standing = audit::standing_of(call);
    if (standing == "watched" || standing == "unjudged") calls_.add(standing), lists_[standing].add(call);
    // Its verdict came too late to mean anything.
    if (standing == "unjudged") return;
    calls_.add("total");
    calls_.add(verdict);
    if (verdict == "allow" && !call["confined"].boolean()) calls_.add("unconfined");
    if (verdict == "allow" && call.find("approval") != nullptr) calls_.add("approved");
    if (call.find("grants") != nullptr) calls_.add("granted");
    const auto place = [](int64_t wanted, const auto& list) {
      return std::clamp<int64_t>(wanted, 0, std::ssize(list) - 1);
    };
    activity_[place((stamp_of(call) - start_) / step_, activity_)].add(verdict);
    scores_[place(call["risk"]["score"].integer() / kScoreBands, scores_)].add(verdict);
    tools_.add(call["tool"].string(), verdict);
    agents_.add(call["agent"].string(), verdict);
    if (verdict != "allow") {
      for (const Json& rule : call["deciding_rules"].items()) rules_.add(rule.string(), verdict);
      if (call["deciding_rules"].items().empty())
        calls_.add(call["deciding_rules"].is_null() ? "rule_unrecorded" : "by_no_rule");
    }
    if (verdict == "deny") lists_["denied"].add(call);
    if (verdict == "ask" && call["opens"].boolean()) {
      requests_.add("opened");
      open_[call["approval"].string()] = lists_["held"].add(call);
    }
    for (Json* stop : stops_over(call)) increase(*stop, verdict == "allow" ? "allowed" : "refused");
  }

  Result<void> take_answer(const Json& answer) {
    const std::string& state = answer["state"].string();
    if (const auto open = open_.find(answer["approval"].string()); open != open_.end()) {
      if (open->second) {
        Json& row = lists_["held"].at(*open->second).set("state", state);
        if (answer.find("vote") != nullptr)
          row.set("voters", Json(row["voters"]).push(answer["approver"])).set("answered", answer["time"]);
      }
      if (state != "pending") requests_.add(state), open_.erase(open);
    }
    if (answer["vote"].is_null()) return {};
    Voter& voter = approvers_[answer["approver"].string()];
    voter.votes.add(answer["vote"] == Json("approve") ? "approved" : "refused");
    if (answer["key_exposed"].boolean()) voter.votes.add("key_exposed");
    if (answer.find("grant") != nullptr) voter.votes.add("grants"), lists_["grants"].add(answer);
    const Result<Json> asked = source_.envelope(answer["decision"].integer());
    if (!asked) return source_.note_damage(asked.error());
    for (Durations* times : {&voter.times, &times_}) times->add(stamp_of(answer) - stamp_of(*asked));
    return {};
  }

  void take_outcome(const Json& outcome) {
    outcomes_.add(outcome["outcome"].string());
    if (outcome.find("unenforced") != nullptr) calls_.add("limits_unenforced");
    if (outcome["outcome"] == Json("unknown")) lists_["unknown_outcomes"].add(outcome);
    if (outcome["outcome"] != Json("stopped")) return;
    for (Json* stop : stops_over(outcome)) {
      increase(*stop, "ended");
      stop->set("last_ended_ms", stamp_of(outcome) - stamp_of(*stop, "since"));
    }
  }

  void take_stop(const Json& record) {
    const std::string& agent = record["agent"].string();
    if (record["kind"] == Json("halt")) {
      const auto row = lists_["stops"].add(Json(record).set("ended", 0).set("refused", 0).set("allowed", 0));
      if (row) stops_[agent] = *row;
    } else if (const auto stop = stops_.find(agent); stop != stops_.end()) {
      lists_["stops"].at(stop->second).set("resumed", record["time"]).set("resumed_by", record["by"]);
      stops_.erase(stop);
    }
  }

  std::vector<Json*> stops_over(const Json& record) {
    std::vector<Json*> rows;
    for (const auto& [agent, row] : stops_) {
      if (agent.empty() || agent == record["agent"].string()) rows.push_back(&lists_["stops"].at(row));
    }
    return rows;
  }

  static void increase(Json& row, std::string_view key) { row.set(key, row[key].integer() + 1); }

  audit::Source& source_;
  Millis step_;
  Millis start_;
  std::vector<Counters> activity_;
  std::vector<Counters> scores_{kScoreBands, verdict_counters()};
  Uptime uptime_;
  Counters kinds_{};
  Counters calls_{"total",      "allow",          "ask",      "deny",       "approved",
                  "granted",    "watched",        "unjudged", "unconfined", "limits_unenforced",
                  "by_no_rule", "rule_unrecorded"};
  Counters requests_{"opened", "approved", "denied", "expired", "void"};
  Counters outcomes_{};
  Counters traffic_{"bytes_sent", "bytes_received"};
  Ranking tools_;
  Ranking agents_;
  Ranking rules_;
  std::map<std::string, Voter> approvers_;
  Durations times_;
  std::map<std::string, CappedList> lists_;
  std::map<std::string, std::optional<size_t>> open_;  // requests, and their rows among the held
  std::map<std::string, size_t> stops_;                // those in force by agent, "" for all, and their rows
  std::string policy_;
  bool clock_behind_ = false;
};

// Null if it is damaged.
Result<Json> surviving_record(audit::Source& source, int64_t index) {
  const Result<Json> envelope = source.envelope(index);
  if (!envelope) TRY(source.note_damage(envelope.error()));
  return envelope.value_or(Json());
}

// The daemon's last record before `index`, or null.
Result<Json> last_sign_of_life(audit::Source& source, int64_t index) {
  while (--index >= 0) {
    TRY_SET(Json envelope, surviving_record(source, index));
    if (!envelope.is_null() && is_sign_of_life(envelope)) return envelope;
  }
  return Json();
}

}  // namespace

Result<Json> statistics_of(audit::Source& source, const audit::Period& period, Output& output) {
  TRY_SET(const audit::Run run, audit::run_of(source, period));
  const bool is_empty = run.first == run.end;
  TRY_SET(const Json first, is_empty ? Json() : surviving_record(source, run.first));
  TRY_SET(const Json last, is_empty ? Json() : surviving_record(source, run.end - 1));
  const Millis otherwise = period.from.value_or(period.to.value_or(0));
  const Millis end = is_empty ? otherwise : last.is_null() ? wall_clock() : stamp_of(last);
  Statistician statistician(source, period, {first.is_null() ? end : stamp_of(first), end});
  TRY_SET(const Json before, last_sign_of_life(source, run.first));
  if (!before.is_null()) statistician.uptime().take(before);
  TRY_SET(const audit::Coverage coverage, walk(source, period, output, [&](const Json& envelope, const std::string&) {
            return statistician.take(envelope);
          }));
  TRY_SET(const Json next, run.end < source.size() ? surviving_record(source, run.end) : Json());
  statistician.uptime().finish(next);

  const auto bound = [](std::optional<Millis> time) { return time ? Json(format_time(*time)) : Json(); };
  Json summary = statistician.json().set("origin", source.origin()).set("coverage", coverage.json());
  summary.set("from", bound(period.from)).set("to", bound(period.to));
  return summary.set("first_time", first["time"]).set("last_time", last["time"]);
}

Task statistics_task(Fields& fields) {
  return {.run = [period = read_period(fields)](audit::Source& source, Output& output) {
    return statistics_of(source, period, output);
  }};
}

}  // namespace interlock::review
