// Going through the recorded calls: under another policy, or to sum up what watch mode let through.

#include <algorithm>

#include "audit/query/facets.h"
#include "base/text/path.h"
#include "cli/policy/commands.h"
#include "cli/task.h"
#include "rules/arguments/arguments.h"
#include "rules/evaluate/wording.h"
#include "rules/facts/payload.h"
#include "rules/gather/disk.h"
#include "rules/gather/gather.h"
#include "rules/gather/targets.h"
#include "rules/load/agent_policy.h"
#include "rules/load/load.h"
#include "rules/scenarios/simulation.h"

namespace interlock::cli {
namespace {

constexpr size_t kShownCallBytes = 160;

// Whether the policy has a description of its own for a program that the call ran.
bool redefines_program(const rules::Policy& policy, const rules::Facts& facts) {
  const auto is_own = [&](const std::string& name) {
    const std::string_view program = file_name(name);
    return policy.programs.find(program) != rules::shell::Programs().find(program);
  };
  return std::ranges::any_of(facts.parts, [&](const rules::Part& part) {
    return is_own(part.program) || std::ranges::any_of(part.wrappers, is_own);
  });
}

// Labels are worked out afresh, since another policy may give other labels. Calls go ahead if they really did.
class Replay {
 public:
  explicit Replay(std::shared_ptr<const rules::Policy> policy) : host_(policy), simulation_(std::move(policy)) {}

  // Returns the difference, or null.
  Json take(const Json& record) {
    const std::string& kind = record["kind"].string();
    const Json& content = record["content"];
    const std::string session = Json(Json::Array{record["agent"], record["user"], record["session"]}).dump();
    const int64_t index = record["index"].integer();
    if (kind == "decision") return judge(session, record);
    if (kind == "policy") recorded_ = rules::load_recorded_policy(content).value_or(nullptr);
    if (kind == "agent")
      tightened_[record["user"].integer()] = rules::tighten(host_, content["policy"].string()).value_or(host_);
    if (kind == "prompt") simulation_.prompt(session, content["text"].string());
    if (kind == "clear") simulation_.labels(session) = {};
    if (kind == "read" || kind == "inherit") {
      const auto label = [&](std::string_view name) {
        return rules::Score{static_cast<int>(record[name].integer()),
                            kind == "read" ? "reading " + content["path"].string()
                                           : "going on from the session " + record["from"].string()};
      };
      simulation_.labels(session).raise({label("data"), label("untrusted")}, index);
    }
    const auto call = open_.extract(kind == "report" || kind == "outcome" ? record["decision"].integer() : -1);
    if (!call) return {};
    auto& [args, decision] = call.mapped();
    decision.vouches = decision.vouches && kind == "report" && !record["is_error"].boolean();
    const Json output = kind == "report" ? content["output"] : Json::Array{content["stdout"], content["stderr"]};
    simulation_.report(session, args, decision, rules::as_text(output), index);
    return {};
  }

  size_t calls() const { return calls_; }
  size_t unread() const { return unread_; }

 private:
  std::shared_ptr<const rules::Policy> policy_of(const Json& decision) const {
    const auto own = tightened_.find(decision["user"].integer());
    return decision["agent"] != Json("default") && own != tightened_.end() ? own->second : host_;
  }

  // The recorded facts hold what the old policy needed. The new one may describe tools and programs otherwise, and
  // name other files inside the folders that were read; for those, today's disk has to stand in.
  rules::Facts facts_for(const rules::Policy& policy, const std::string& session, const ToolCall& call,
                         rules::Facts facts) {
    const bool was_understood = is_built_in(call.tool) && std::ranges::all_of(facts.parts, &rules::Part::familiar) &&
                                !redefines_program(policy, facts) &&
                                !(recorded_ && redefines_program(*recorded_, facts));
    Result<rules::Facts> fresh = invalid("");
    if (!was_understood) fresh = rules::gather(policy, call, facts.places, simulation_.scanner(session));
    if (!fresh) {
      // A folder that cannot be read is then marked as one that may hold anything.
      std::ignore = rules::resolve_files(rules::applicable_rules(policy, call), facts);
      return facts;
    }
    // Only the record knows the labels that files carried then.
    for (const rules::Part& part : facts.parts) {
      std::ranges::copy_if(part.files, std::back_inserter(fresh->parts.front().files),
                           [](const rules::FileUse& use) { return use.data > 0 || use.untrusted > 0; });
    }
    return std::move(*fresh);
  }

  Json judge(const std::string& session, const Json& record) {
    const Json& content = record["content"];
    if (content["facts"].is_null()) return ++unread_, Json();
    ++calls_;
    const ToolCall call{record["agent"].string(), record["tool"].string(), content["request"]["args"],
                        record["confined"].boolean()};
    const Millis time = parse_time(record["time"].string()).value_or(TimeSpan()).first;
    const auto policy = policy_of(record);
    simulation_.use(policy);
    const rules::Facts facts = facts_for(*policy, session, call, codec::read<rules::Facts>(content["facts"]));
    const rules::Decision now = simulation_.judge(session, call, facts, time);
    if (record["verdict"] == Json("allow") || record["unjudged"].boolean()) {
      simulation_.apply(session, call, now, record["index"].integer(), time);
      if (!call.is_connection())
        open_[record["index"].integer()] = {now.vouches ? call.args : Json(),
                                            {.raises = now.raises, .vouches = now.vouches}};
    }
    // What the rules said, before watch mode or a person had their say.
    const Json& then = content["decision"];
    const std::string& was = then[then.find("would") != nullptr ? "would" : "verdict"].string();
    // A tool whose definition had changed is held under any policy.
    const Verdict least = content["session"]["redefined"].boolean() ? Verdict::ask : Verdict::allow;
    const std::string_view verdict = name_of(std::max(least, now.would.value_or(now.verdict)));
    if (was == verdict) return {};
    const std::string shown = rules::show_call(call.tool, simulation_.scanner(session).masked(call.args));
    return Json::object({{"record", record["index"]},
                         {"session", record["session"]},
                         {"tool", call.tool},
                         {"was", was},
                         {"now", verdict},
                         {"call", shorten(shown, kShownCallBytes)},
                         {"reason", now.reason}});
  }

  std::shared_ptr<const rules::Policy> host_;
  std::shared_ptr<const rules::Policy> recorded_;                      // the one that was in force, if it can be loaded
  std::map<int64_t, std::shared_ptr<const rules::Policy>> tightened_;  // with each named agent's own, by its user
  rules::Simulation simulation_;
  std::map<int64_t, std::pair<Json, rules::Decision>> open_;  // the calls whose output has not come yet
  size_t calls_ = 0;
  size_t unread_ = 0;  // calls that are erased or damaged
};

Result<int> replay(const Invocation& given) {
  const auto policy = rules::load_policy_file(given.text("FILE"));
  if (!policy)
    return complain(policy.error().message), policy.error().kind == Error::Kind::invalid ? kNotRight : kCouldNot;
  Replay replay(*policy);
  size_t changed = 0;
  TRY(run_task(given, "replay", Json::object(), [&](const Json& record) {
    const Json change = replay.take(record);
    if (change.is_null()) return;
    ++changed;
    if (given.json) return print_json(change);
    print_line("record {}: {} -> {}: {}", change["record"], change["was"], change["now"], change["call"]);
    print_line("    " + change["reason"].string());
  }));
  if (!given.json) print_line("{} of {} recorded calls would be judged differently.", changed, replay.calls());
  if (replay.unread() > 0) complain("{} more calls are erased or damaged, and could not be judged", replay.unread());
  return kDone;
}

// The rule to look at first, to change the verdict.
std::string cause_of(const Json& record) {
  if (!record["deciding_rules"].items().empty()) return record["deciding_rules"].items().front().string();
  const Json& decision = record["content"]["decision"];
  const std::string& reason = decision["reason"].string();
  for (const std::string& id : decision["rules"].strings()) {
    if (reason.starts_with("rule " + id + " ")) return id;
  }
  if (reason.starts_with("no rule c")) return "(unmatched)";
  const Json& higher =
      decision[decision["egress"]["level"].integer() >= decision["impact"]["level"].integer() ? "egress" : "impact"];
  return higher["rule"].string().empty() ? "(no rule)" : higher["rule"].string();
}

Result<int> summary(const Invocation& given) {
  std::map<Strings, Json> groups;
  size_t calls = 0;
  size_t held = 0;
  TRY(run_task(given, "replay", given.params({"--from"}), [&](const Json& record) {
    if (record["kind"] != Json("decision")) return;
    ++calls;
    if (audit::standing_of(record) != "watched") return;
    ++held;
    const Json& decision = record["content"]["decision"];
    Json& group = groups[{record["would"].string(), record["tool"].string(), cause_of(record)}];
    group = Json::object({{"would", record["would"]},
                          {"tool", record["tool"]},
                          {"rule", cause_of(record)},
                          {"calls", group["calls"].integer() + 1},
                          {"record", record["index"]},
                          {"reason", decision["reason"]}});
  }));
  Json::Array list;
  for (auto& group : groups) list.push_back(std::move(group.second));
  std::ranges::stable_sort(list, std::greater(), [](const Json& group) { return group["calls"].integer(); });
  if (given.json) return print_json(list), kDone;
  print_line("Of {} calls, watch mode let through {} that would have been held or denied.", calls, held);
  for (const Json& group : list) {
    print_line("{:>6}  {} {}, by {}", group["calls"].integer(), group["would"].string(), group["tool"].string(),
               group["rule"].string());
    print_line("        latest, record {}: {}", group["record"], group["reason"]);
  }
  return kDone;
}

}  // namespace

Commands replay_commands() {
  return {Command("policy replay", "List the recorded calls that a policy would judge differently", replay,
                  "policy replay stricter.toml", {operand("FILE", "The policy")}),
          Command("policy summary", "Sum up what watch mode would have held", summary,
                  "policy summary --from 2026-03-01", {option("--from", "TIME", "Only calls since then")})};
}

}  // namespace interlock::cli
