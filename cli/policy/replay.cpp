// Going through the recorded calls: under another policy, or to sum up what watch mode let through.

#include "review/replay/replay.h"

#include "cli/policy/commands.h"
#include "cli/task.h"
#include "review/replay/watch_summary.h"
#include "rules/load/load.h"

namespace interlock::cli {
namespace {

Result<int> replay(const Invocation& given) {
  const auto policy = rules::load_policy_file(given.text("FILE"));
  if (!policy)
    return complain(policy.error().message), policy.error().kind == Error::Kind::invalid ? kNotRight : kCouldNot;
  review::Replay replay(*policy);
  size_t changed = 0;
  TRY(run_task(given, "replay", Json::object(), [&](const Json& row) {
    const auto change = replay.take(record::from_json(row), row["content"]);
    if (!change) return;
    ++changed;
    if (given.json) return print_json(codec::write(*change));
    print_line("record {}: {} -> {}: {}", change->record, name_of(change->was), name_of(change->now), change->call);
    print_line("    " + change->reason);
  }));
  if (!given.json) print_line("{} of {} recorded calls would be judged differently.", changed, replay.calls());
  if (replay.unread() > 0) complain("{} more calls are erased or damaged, and could not be judged", replay.unread());
  return kDone;
}

Result<int> summary(const Invocation& given) {
  review::WatchSummary sum;
  TRY(run_task(given, "replay", given.params({"--from"}),
               [&](const Json& row) { sum.take(record::from_json(row), row["content"]); }));
  if (given.json) return print_json(codec::write(sum.groups())), kDone;
  print_line("Of {} calls, watch mode let through {} that would have been held or denied.", sum.calls(), sum.watched());
  for (const review::WatchSummary::Group& group : sum.groups()) {
    print_line("{:>6}  {} {}, by {}", group.calls, name_of(group.would), group.tool, group.rule);
    print_line("        latest, record {}: {}", group.record, group.reason);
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
