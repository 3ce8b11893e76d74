#include "review/verify/recompute.h"

#include "review/read/scan.h"
#include "review/read/session.h"
#include "review/verify/authorization.h"
#include "rules/evaluate/evaluate.h"
#include "rules/load/agent_policy.h"
#include "rules/load/load.h"

namespace interlock::review {
namespace {

// A policy holds from its record on. This one version judged a call that was already on its way by an earlier policy.
constexpr std::string_view kLaggingVersion = "0.1.0";
constexpr size_t kLaggingPolicies = 4;
constexpr size_t kMaxTightened = 256;

class Recomputer {
 public:
  Recomputer(audit::Source& source, int64_t first, const OnException& on_exception)
      : source_(source), on_exception_(on_exception), first_(first), authorization_(source) {}

  Result<void> take(const StoredRecord& record) {
    index_ = record.index;
    if (const auto* call = record.as<record::Decision>()) return take_decision(record, *call);
    if (record.is<record::Policy>()) TRY(take_policy(record));
    if (record.is<record::Agent>()) TRY(take_agent(record));
    if (const auto* made = record.as<record::HandOff>()) TRY(check_floor(made->subject, made->data, made->untrusted));
    record.visit(
        [&](const record::Start& start) {
          if (start.version != kLaggingVersion) keep_only_latest_policies();
        },
        [&](const record::Clear& clear) { floors_.erase(session_key(clear.subject)); },
        [&](const record::Read& read) { floors_[session_key(read.subject)].raise(read.data, read.untrusted); },
        [&](const record::Inherit& heir) { floors_[session_key(heir.subject)].raise(heir.data, heir.untrusted); },
        [&](const record::Receive& got) { floors_[session_key(got.subject)].raise(got.data, got.untrusted); },
        [&](const record::Outcome&) { count(result_.runs); }, [&](const record::Report&) { count(result_.runs); },
        [](const auto&) {});
    TRY(report(Problem::consent, authorization_.take_other(record)));
    const auto* grant = record.as<record::Grant>();
    if (const std::optional<int> level = grant != nullptr ? authorization_.relief_by(grant->grant) : std::nullopt) {
      int64_t& data = floors_[session_key(grant->subject)].data;
      data = std::min<int64_t>(data, *level);
    }
    return {};
  }

  Result<Recomputation> finish(const audit::Coverage& coverage) {
    result_.coverage = coverage;
    if (source_.damage().empty()) return result_;
    ++result_.exceptions;
    TRY(on_exception_({0, Problem::log, source_.damage()}));
    return result_;
  }

 private:
  using Problem = Exception::Problem;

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

  // An empty message means that nothing is wrong.
  Result<void> report(Problem problem, const std::string& message) {
    if (message.empty() || index_ < first_) return {};
    ++result_.exceptions;
    return on_exception_({index_, problem, message});
  }

  void keep_only_latest_policies() {
    in_force_ = 1;
    const auto keep_last = [](auto& list) { list.erase(list.begin(), list.end() - (list.empty() ? 0 : 1)); };
    keep_last(policies_);
    for (auto& own : own_policies_) keep_last(own.second);
  }

  Result<void> take_policy(const Record& record) {
    if (!policies_.empty() && policies_.back()->hash == record.policy()) return {};
    const Result<audit::Payload> source = source_.payload(record);
    const auto policy = source ? rules::load_recorded_policy(source->content) : Failure(source.error());
    if (!policy) return report(Problem::policy, "the policy cannot be loaded: " + policy.error().message);
    if ((*policy)->hash != record.policy())
      return report(Problem::policy, "the policy's text is not the one that its hash names");
    if (policies_.size() == in_force_) policies_.erase(policies_.begin());
    policies_.push_back(*policy);
    return {};
  }

  Result<void> take_agent(const Record& record) {
    const Result<audit::Payload> payload = source_.payload(record);
    if (!payload) return report(Problem::payload, payload.error().message);
    Strings& texts = own_policies_[record.subject().user];
    const std::string& text = payload->content["policy"].string();
    if (!texts.empty() && texts.back() == text) return {};
    if (texts.size() == in_force_) texts.erase(texts.begin());
    texts.push_back(text);
    return {};
  }

  // Null unless it was in force. A named agent is judged with its own laid over the host's.
  std::shared_ptr<const rules::Policy> policy_named_in(const Record& record) {
    const std::string& hash = record.policy();
    const auto own = own_policies_.find(record.subject().user);
    const bool is_named = record.subject().agent != "default" && own != own_policies_.end();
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

  Result<void> take_decision(const StoredRecord& record, const record::Decision& call) {
    const Result<audit::Payload> stored = source_.payload(record);
    const std::shared_ptr<const rules::Policy> policy = policy_named_in(record);
    const bool is_readable = stored && !stored->content.is_null();
    const rules::DecisionPayload payload =
        is_readable ? rules::DecisionPayload::from(stored->content) : rules::DecisionPayload();
    std::optional<rules::Decision> ruled;
    if (!stored) {
      TRY(report(Problem::payload, stored.error().message));
    } else if (stored->erased) {
      note_erased(call.subject);
    } else if (!policy) {
      TRY(report(Problem::policy, "it names a policy that was not in force"));
    } else {
      ruled = rules::evaluate(
          *policy, {call.subject.agent, call.tool, payload.request.args, call.confined, payload.request.principal},
          payload.facts, payload.session);
      count(result_.decisions);
      TRY(compare_verdicts(record.json, stored->content, *ruled));
      TRY(check_labels(call, payload.session.labels, ruled->raises));
    }
    if (call.verdict == Verdict::allow && (!call.approval.empty() || !call.grants.empty())) count(result_.approvals);
    return report(Problem::consent,
                  authorization_.take_decision(record, is_readable ? &payload : nullptr, ruled ? &*ruled : nullptr,
                                               policy ? policy->ask_at : 0));
  }

  // With the JSON as it is stored, since reading it would put a forged score or verdict right.
  Result<void> compare_verdicts(const Json& record, const Json& payload, const rules::Decision& now) {
    const std::string& verdict = payload["decision"]["verdict"].string();
    const Json& risk = record["risk"];
    if (verdict == name_of(now.verdict) && record["would"] == codec::write(now.would) && risk == now.risk().json())
      return {};
    return report(Problem::verdict, fmt::format("it was {} with the risk {}, and comes out as {} with {}", verdict,
                                                risk.dump(), name_of(now.verdict), now.risk().json().dump()));
  }

  Result<void> check_floor(const record::Subject& subject, int data, int untrusted) {
    Floor& floor = floors_[session_key(subject)];
    if (data >= floor.data && untrusted >= floor.untrusted) return {};
    floor = {};
    return report(Problem::labels, "its session's labels had fallen, and no record says that they were cleared");
  }

  Result<void> check_labels(const record::Decision& call, const rules::Labels& labels, const rules::Labels& raises) {
    TRY(check_floor(call.subject, labels.data.level, labels.untrusted.level));
    Floor& floor = floors_[session_key(call.subject)];
    floor.raise(labels.data.level, labels.untrusted.level);
    if (call.verdict == Verdict::allow) floor.raise(raises.data.level, raises.untrusted.level);
    return {};
  }

  void note_erased(const record::Subject& subject) {
    if (index_ < first_) return;
    ErasedDecisions& erased =
        result_.erased_by_session.emplace(session_key(subject), ErasedDecisions{index_, subject}).first->second;
    erased.last = index_;
    ++erased.count;
    ++result_.erased;
  }

  audit::Source& source_;
  const OnException& on_exception_;
  int64_t first_;  // earlier records only set the scene
  int64_t index_ = 0;
  size_t in_force_ = kLaggingPolicies;  // how many of the latest policies a decision may name
  AuthorizationChecker authorization_;
  std::vector<std::shared_ptr<const rules::Policy>> policies_;
  std::map<uid_t, Strings> own_policies_;                                  // of each named agent, by its user
  std::map<std::string, std::shared_ptr<const rules::Policy>> tightened_;  // by hash
  std::map<std::string, Floor> floors_;
  Recomputation result_;
};

Json row_of(const ErasedDecisions& erased) {
  const std::string message = fmt::format(
      "{} decisions of the session {}, up to record {}, are erased; only their use of approvals was checked",
      erased.count, erased.subject.session, erased.last);
  return Json::object({{"record", erased.first},
                       {"agent", erased.subject.agent},
                       {"session", erased.subject.session},
                       {"decisions", erased.count},
                       {"last", erased.last},
                       {"message", message}});
}

}  // namespace

Result<Recomputation> recompute(audit::Source& source, const audit::Period& period, Output& output,
                                const OnException& on_exception) {
  TRY_SET(const audit::Run run, audit::run_of(source, period));
  Recomputer recomputer(source, run.first, on_exception);
  const auto take = [&](const StoredRecord& record) { return recomputer.take(record); };
  TRY_SET(const audit::Coverage coverage, scan_period(source, {.to = period.to}, audit::OnDamage::note, output, take));
  return recomputer.finish(coverage);
}

Task recompute_task(Fields& fields) {
  return {.reads_payloads = true,
          .run = [period = read_period(fields)](audit::Source& source, Output& output) -> Result<Json> {
            const auto show = [&](const Exception& exception) { return output.row(codec::write(exception)); };
            TRY_SET(const Recomputation result, recompute(source, period, output, show));
            for (const auto& [session, erased] : result.erased_by_session) TRY(output.row(row_of(erased)));
            return Json::object({{"ok", result.exceptions == 0},
                                 {"decisions", result.decisions},
                                 {"runs", result.runs},
                                 {"approvals", result.approvals},
                                 {"exceptions", result.exceptions},
                                 {"erased", result.erased},
                                 {"covered", result.coverage.json()}});
          }};
}

}  // namespace interlock::review
