// Looking after the records: erasure, retention, legal holds and sign-offs.

#include "audit/tree/checkpoint.h"
#include "cli/audit/commands.h"
#include "cli/queue/sign_in.h"
#include "cli/task.h"
#include "model/people/vote.h"
#include "review/read/params.h"

namespace interlock::cli {
namespace {

Result<void> need_reason(const Invocation& given) {
  if (trim(given.text("--why")).empty())
    return invalid("give the reason with --why, such as a ticket's number; it is recorded");
  return {};
}

int report_progress(const Json& done) {
  if (done["finished"].boolean()) return kDone;
  complain("the erasure is recorded and will be finished by the daemon, but is not yet: {}", done["problem"]);
  return kCouldNot;
}

Result<int> erase_session(const Invocation& given) {
  if (!given.has("--session")) return invalid("name the session with --session");
  TRY(need_reason(given));
  TRY_SET(const Json params, given.numbers({"--user"}, UINT32_MAX, given.params({"--session", "--agent", "--why"})));
  TRY_SET(const Json done,
          given.has_daemon() ? given.ask("audit.erase", params) : adapters::erase_offline(given.home, params));
  if (given.json) print_json(done);
  if (!given.json && done["finished"].boolean()) {
    print_line("Erased the payloads of {} (record {}). Its records stay, and still verify.", done["session"],
               done["record"]);
    print_line("Backups, exports and bundles that were made earlier are not changed.");
    print_line("Files that it labelled keep their labels, by name, until `interlock files clear`.");
  }
  return report_progress(done);
}

Result<int> expire_payloads(const Invocation& given) {
  TRY_SET(const Json done, given.ask("audit.expire"));
  print_result(given, done, "Of the keys last used before {}, {} were erased and {} are under a hold.", done["before"],
               done["erased"], done["held"]);
  return report_progress(done);
}

std::string scope_of_hold(const Json& hold) {
  const std::string sessions =
      hold["of_session"].is_null() ? "every session" : "the session " + hold["of_session"].string();
  return hold["of_agent"].is_null() ? sessions : fmt::format("{} of the agent {}", sessions, hold["of_agent"]);
}

Result<int> place_hold(const Invocation& given) {
  if (given.has("--all") == (given.has("--session") || given.has("--agent")))
    return invalid("give --session or --agent, or else --all");
  TRY(need_reason(given));
  TRY_SET(const Json hold, given.ask("holds.place", given.params({"--session", "--agent", "--why"})));
  return print_result(given, hold, "Hold {} keeps {}: {} sessions so far, and any that match later.", hold["hold"],
                      scope_of_hold(hold), hold["sessions"]);
}

Result<int> list_holds(const Invocation& given) {
  TRY_SET(const Json holds, ask_about_log(given, "holds.list"));
  if (given.json) return print_json(holds), kDone;
  if (holds.items().empty()) print_line("No hold is in force.");
  for (const Json& hold : holds.items()) {
    print_line("{}  {}, by {} at {}: {}", hold["hold"], scope_of_hold(hold), hold["by"], hold["time"], hold["why"]);
    if (const Json* asker = hold.find("release_asked_by"))
      print_line("    {} has asked for its release", asker->string());
  }
  return kDone;
}

Result<int> release_hold(const Invocation& given) {
  TRY(need_reason(given));
  TRY_SET(const Json done, given.ask("holds.release", given.params({"--why"}).set("id", given.text("ID"))));
  return print_result(given, done, "{}",
                      done["state"] == Json("released")
                          ? "Released."
                          : "Recorded. The hold stays until a second administrator releases it too.");
}

Result<audit::Checkpoint> checkpoint_for_signoff(const Invocation& given, const std::string& latest) {
  if (!given.has("--checkpoint")) return audit::Checkpoint::parse_unverified(latest);
  TRY_SET(const std::string text, read_text_file(given.text("--checkpoint"), 2 * audit::kMaxNoteBytes));
  return audit::Checkpoint::parse_unverified(audit::tidy_note(text));
}

Result<int> sign_off(const Invocation& given) {
  const Json typed = given.params({"--from", "--to"});
  Fields fields(typed);
  const audit::Period period = review::read_period(fields);
  TRY(fields.finish());
  if (!period.from) return invalid("say with --from where the period that you reviewed begins");
  TRY_SET(const adapters::Voter reviewer, sign_in(given));
  // Nobody should put their name to records that are not as they were signed.
  const Millis to = std::min(period.to.value_or(INT64_MAX), wall_clock() - 1);
  if (*period.from > to) return invalid("that period has not begun");
  Json signoff = Json::object(
      {{"from", format_time(std::max<Millis>(*period.from, 0))}, {"to", format_time(std::max<Millis>(to, 0))}});
  TRY_SET(const Json coverage, run_task(given, "cover", signoff));
  if (coverage.find("damage") != nullptr) return unavailable("a log that failed verification cannot be signed off");
  TRY_SET(const audit::Checkpoint checkpoint, checkpoint_for_signoff(given, coverage["checkpoint"].string()));
  signoff.set("size", checkpoint.size).set("root", to_base64(bytes_of(checkpoint.root)));
  const Strings findings = given.texts("--finding");
  auto stated = codec::read<record::Signoff>(signoff);
  stated.by = reviewer.name();
  stated.findings_digest = digest_of_findings(findings);
  TRY_SET(const Json done, given.ask("audit.signoff", reviewer.sign(signoff_statement(checkpoint.origin, stated),
                                                                    signoff.set("findings", findings))));
  return print_result(given, done, "{} signed off {} records, from {} to {}, with {} findings (record {}).",
                      reviewer.name(), coverage["scanned"], done["from"], done["to"], findings.size(), done["record"]);
}

Result<int> recompute(const Invocation& given) {
  const auto print_row = [&](const Json& row) {
    if (given.json) return print_json(row);
    const std::string place = row["problem"] == Json("log") ? "the log" : fmt::format("record {}", row["record"]);
    print_line("{} {}: {}", row["problem"].is_null() ? "unchecked:" : "EXCEPTION:", place, row["message"]);
  };
  TRY_SET(const Json sum, run_task(given, "recompute", given.params({"--from", "--to"}), print_row));
  print_result(given, sum,
               "Made {} decisions again, and traced {} runs and {} approvals to their consent: {} exceptions.",
               sum["decisions"], sum["runs"], sum["approvals"], sum["exceptions"]);
  if (!given.json && sum["erased"].integer() > 0)
    print_line("{} erased decisions could not be made again.", sum["erased"]);
  return sum["ok"].boolean() ? kDone : kNotRight;
}

}  // namespace

Commands record_commands() {
  const Parameter why = option("--why", "TEXT", "The reason or matter, for the record");
  const Parameter finding = {Parameter::Kind::repeated_option, "--finding", "TEXT",
                             "Something that you found; give it once for each"};
  return {
      Command("audit recompute", "Make every decision again, and check that each run had consent", recompute,
              "audit recompute --from 2026-03-01", period_parameters()),
      Command(
          "audit signoff", "Sign that you have reviewed a period", sign_off,
          "audit signoff --from 2026-03-01 --to 2026-03-31 --finding 'two grants ran long'",
          with(with(period_parameters(),
                    {finding, option("--checkpoint", "FILE", "The checkpoint that you reviewed against (the latest)")}),
               voter_parameters())),
      Command("audit erase", "Destroy a session's payloads; the log still verifies", erase_session,
              "audit erase --session s1 --why 'request 2026-114'",
              {option("--session", "NAME", "The session"), option("--agent", "NAME", "Whose, if two have that name"),
               option("--user", "UID", "Whose, if two users' have that name"), why}),
      Command("audit expire", "Apply the policy's retention now", expire_payloads),
      Command("audit hold", "Keep payloads from erasure and retention", place_hold,
              "audit hold --session s1 --why 'matter 2026-7'",
              {option("--session", "NAME", "Of this session"), option("--agent", "NAME", "Of this agent"),
               flag("--all", "Of every session"), why}),
      Command("audit holds", "List the legal holds in force", list_holds),
      Command("audit release", "End a legal hold", release_hold, "audit release w7d2kq9m --why 'matter closed'",
              {operand("ID", "The hold"), why})};
}

}  // namespace interlock::cli
