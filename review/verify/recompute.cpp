// Makes every decision again from what its record holds, and checks that whatever went ahead had leave to.

#include "review/filter.h"
#include "review/task.h"
#include "review/verify/consent_trail.h"
#include "rules/evaluate/evaluate.h"
#include "rules/facts/payload.h"
#include "rules/load/agent_policy.h"
#include "rules/load/load.h"

namespace interlock::review {
namespace {

// A policy holds from its record on. This one version judged a call that was already on its way by an earlier policy.
constexpr std::string_view kLaggingVersion = "0.1.0";
constexpr size_t kLaggingPolicies = 4;
constexpr size_t kMaxTightened = 256;

class Recomputation {
 public:
  Recomputation(audit::Source& source, Output& output, int64_t first)
      : source_(source), output_(output), first_(first), trail_(source) {}

  Result<void> take(const Json& record) {
    index_ = record["index"].integer();
    TRY(output_.progress(index_, source_.size()));
    const std::string& kind = record["kind"].string();
    if (kind == "decision") return take_decision(record);
    if (kind == "start" && record["version"].string() != kLaggingVersion) end_leniency();
    if (kind == "policy") TRY(take_policy(record));
    if (kind == "agent") TRY(take_agent(record));
    if (kind == "clear") floors_.erase(session_of(record));
    if (kind == "read" || kind == "inherit")
      floors_[session_of(record)].raise(record["data"].integer(), record["untrusted"].integer());
    if (kind == "outcome" || kind == "report") count(runs_);
    return object("consent", trail_.take_other(record));
  }

  Result<Json> finish(const audit::Coverage& coverage) {
    if (!source_.damage().empty()) {
      ++exceptions_;
      TRY(output_.row(Json::object({{"record", 0}, {"problem", "log"}, {"message", source_.damage()}})));
    }
    int64_t erased = 0;
    for (auto& [session, row] : unchecked_) {
      erased += row["decisions"].integer();
      TRY(output_.row(row.set(
          "message",
          fmt::format(
              "{} decisions of the session {}, up to record {}, are erased; only their use of approvals was checked",
              row["decisions"].integer(), row["session"].string(), row["last"].integer()))));
    }
    return Json::object({{"ok", exceptions_ == 0},
                         {"decisions", decisions_},
                         {"runs", runs_},
                         {"approvals", approvals_},
                         {"exceptions", exceptions_},
                         {"erased", erased},
                         {"covered", coverage.json()}});
  }

 private:
  // What a session's labels must at least be, by its earlier records.
  struct Floor {
    int64_t data = 0;
    int64_t untrusted = 0;

    void raise(int64_t new_data, int64_t new_untrusted) {
      data = std::max(data, new_data);
      untrusted = std::max(untrusted, new_untrusted);
    }
  };

  void count(int64_t& total) const { total += index_ >= first_ ? 1 : 0; }

  Result<void> object(std::string_view problem, const std::string& message) {
    if (message.empty() || index_ < first_) return {};
    ++exceptions_;
    return output_.row(Json::object({{"record", index_}, {"problem", problem}, {"message", message}}));
  }

  void end_leniency() {
    in_force_ = 1;
    const auto keep_last = [](auto& list) { list.erase(list.begin(), list.end() - (list.empty() ? 0 : 1)); };
    keep_last(policies_);
    for (auto& own : own_policies_) keep_last(own.second);
  }

  Result<void> take_policy(const Json& record) {
    if (!policies_.empty() && policies_.back()->hash == record["policy"].string()) return {};
    const Result<audit::Payload> source = source_.payload(record);
    const auto policy = source ? rules::load_recorded_policy(source->content) : Failure(source.error());
    if (!policy) return object("policy", "the policy cannot be loaded: " + policy.error().message);
    if ((*policy)->hash != record["policy"].string())
      return object("policy", "the policy's text is not the one that its hash names");
    if (policies_.size() == in_force_) policies_.erase(policies_.begin());
    policies_.push_back(*policy);
    return {};
  }

  Result<void> take_agent(const Json& record) {
    const Result<audit::Payload> payload = source_.payload(record);
    if (!payload) return object("payload", payload.error().message);
    Strings& texts = own_policies_[record["user"].integer()];
    const std::string& text = payload->content["policy"].string();
    if (!texts.empty() && texts.back() == text) return {};
    if (texts.size() == in_force_) texts.erase(texts.begin());
    texts.push_back(text);
    return {};
  }

  // Null unless it was in force. A named agent is judged with its own laid over the host's.
  std::shared_ptr<const rules::Policy> policy_named_in(const Json& record) {
    const std::string& hash = record["policy"].string();
    const auto own = own_policies_.find(record["user"].integer());
    const bool is_named = record["agent"] != Json("default") && own != own_policies_.end();
    for (const std::shared_ptr<const rules::Policy>& host : policies_) {
      for (const std::string& text : is_named ? own->second : Strings{""}) {
        if (rules::tightened_hash(*host, text) != hash) continue;
        if (text.empty()) return host;
        if (tightened_.size() > kMaxTightened) tightened_.clear();
        if (!tightened_.contains(hash)) tightened_[hash] = rules::tighten(host, text).value_or(nullptr);
        return tightened_[hash];
      }
    }
    return nullptr;
  }

  Result<void> take_decision(const Json& record) {
    const Result<audit::Payload> payload = source_.payload(record);
    const std::shared_ptr<const rules::Policy> policy = policy_named_in(record);
    std::optional<rules::Decision> ruled;
    if (!payload) {
      TRY(object("payload", payload.error().message));
    } else if (payload->erased) {
      note_erased(record);
    } else if (!policy) {
      TRY(object("policy", "it names a policy that was not in force"));
    } else {
      TRY_SET(ruled, decide_again(*policy, record, payload->content));
    }
    TRY(object("consent", trail_.take_decision(record, payload ? payload->content : Json(), ruled ? &*ruled : nullptr,
                                               policy ? policy->ask_at : 0)));
    if (record["verdict"] == Json("allow") && (record.find("approval") != nullptr || record.find("grants") != nullptr))
      count(approvals_);
    return {};
  }

  Result<rules::Decision> decide_again(const rules::Policy& policy, const Json& record, const Json& payload) {
    const ToolCall call{record["agent"].string(), record["tool"].string(), payload["request"]["args"],
                        record["confined"].boolean()};
    const rules::SessionState state = codec::read<rules::SessionState>(payload["session"]);
    rules::Decision now = rules::evaluate(policy, call, codec::read<rules::Facts>(payload["facts"]), state);
    count(decisions_);
    const Json again = codec::write(now);
    const Json& then = payload["decision"];
    if (again["verdict"] != then["verdict"] || again["would"] != record["would"] ||
        now.risk().json() != record["risk"]) {
      TRY(object("verdict",
                 fmt::format("it was {} with the risk {}, and comes out as {} with {}", then["verdict"].string(),
                             record["risk"].dump(), name_of(now.verdict), now.risk().json().dump())));
    }
    Floor& floor = floors_[session_of(record)];
    if (state.labels.data.level < floor.data || state.labels.untrusted.level < floor.untrusted) {
      TRY(object("labels", "its session's labels had fallen, and no record says that they were cleared"));
      floor = {};
    }
    floor.raise(state.labels.data.level, state.labels.untrusted.level);
    if (record["verdict"] == Json("allow")) floor.raise(now.raises.data.level, now.raises.untrusted.level);
    return now;
  }

  void note_erased(const Json& record) {
    if (index_ < first_) return;
    Json& row = unchecked_[session_of(record)];
    if (row.is_null())
      row = Json::object({{"record", index_}, {"agent", record["agent"]}, {"session", record["session"]}});
    row.set("decisions", row["decisions"].integer() + 1).set("last", index_);
  }

  audit::Source& source_;
  Output& output_;
  int64_t first_;  // earlier records only set the scene
  int64_t index_ = 0;
  size_t in_force_ = kLaggingPolicies;  // how many of the latest policies a decision may name
  ConsentTrail trail_;
  std::vector<std::shared_ptr<const rules::Policy>> policies_;
  std::map<int64_t, Strings> own_policies_;                                // of each named agent, by its user
  std::map<std::string, std::shared_ptr<const rules::Policy>> tightened_;  // by hash
  std::map<std::string, Floor> floors_;
  std::map<std::string, Json> unchecked_;
  int64_t decisions_ = 0;
  int64_t runs_ = 0;
  int64_t approvals_ = 0;
  int64_t exceptions_ = 0;
};

}  // namespace

Task recompute_task(Fields& fields) {
  return {.reads_payloads = true,
          .run = [period = read_period(fields)](audit::Source& source, Output& output) -> Result<Json> {
            TRY_SET(const audit::Run run, audit::run_of(source, period));
            Recomputation recomputation(source, output, run.first);
            TRY_SET(const audit::Coverage coverage,
                    audit::survey(source, {.to = period.to},
                                  [&](const Json& record, const std::string&) { return recomputation.take(record); }));
            return recomputation.finish(coverage);
          }};
}

Task cover_task(Fields& fields) {
  return {.run = [period = read_period(fields)](audit::Source& source, Output& output) -> Result<Json> {
    TRY_SET(const audit::Coverage coverage, audit::scan(source, period, [&](const Json& record, const std::string&) {
              return output.progress(record["index"].integer(), source.size());
            }));
    return coverage.json();
  }};
}

}  // namespace interlock::review
