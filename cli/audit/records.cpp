// Looking after the records: erasure, retention, legal holds and sign-offs.

#include "audit/tree/checkpoint.h"
#include "base/os/process.h"
#include "base/text/saved_text.h"
#include "cli/print.h"
#include "cli/queue/voter.h"
#include "cli/review/review.h"
#include "model/people/vote.h"
#include "net/unix/unix_socket.h"
#include "review/filter.h"

namespace interlock::cli {
namespace {

constexpr size_t kMaxAnswerBytes = 64 << 10;

Result<void> need_reason(const Invocation& given) {
  if (trim(given.text("--why")).empty())
    return invalid("give the reason with --why, such as a ticket's number; it is recorded");
  return {};
}

// interlockd has the code, and with no daemon running it can take the log's lock for this alone.
Result<Json> erase_offline(const Home& home, const Json& params) {
  TRY_SET(auto pipe, net::socket_pair());
  const std::string options = Json::object({{"home", home.path}, {"erase", params}}).dump();
  TRY_SET(Child child,
          Child::start(
              {{sibling_program("interlockd"), options}, own_environment(), {-1, pipe.second.get(), STDERR_FILENO}}));
  pipe.second = Fd();
  TRY_SET(const std::string text, read_all(pipe.first.get(), kMaxAnswerBytes, "interlockd's answer"));
  child.wait();
  Json answer = Json::parse(text).value_or(Json::object({{"error", "interlockd gave no answer"}}));
  if (const Json* error = answer.find("error")) return unavailable("{}", error->string());
  return answer;
}

int report_progress(const Json& done) {
  if (done["finished"].boolean()) return kDone;
  complain(fmt::format("the erasure is recorded and will be finished by the daemon, but is not yet: {}",
                       done["problem"].string()));
  return kCouldNot;
}

Result<int> erase_session(const Invocation& given) {
  if (!given.has("--session")) return invalid("name the session with --session");
  TRY(need_reason(given));
  Json params = given.params({"--session", "--agent", "--why"});
  TRY_SET(const int64_t user, given.number("--user", -1, UINT32_MAX));
  if (user >= 0) params.set("user", user);
  TRY_SET(const Json done,
          has_daemon(given.home) ? ask_daemon(given.home, "audit.erase", params) : erase_offline(given.home, params));
  if (given.json) print_json(done);
  if (!given.json && done["finished"].boolean()) {
    print_line(fmt::format("Erased the payloads of {} (record {}). Its records stay, and still verify.",
                           done["session"].string(), done["record"].integer()));
    print_line("Backups, exports and bundles that were made earlier are not changed.");
    print_line("Files that it labelled keep their labels, by name, until `interlock files clear`.");
  }
  return report_progress(done);
}

Result<int> expire_payloads(const Invocation& given) {
  TRY_SET(const Json done, ask_daemon(given.home, "audit.expire"));
  given.json ? print_json(done)
             : print_line(fmt::format("Of the keys last used before {}, {} were erased and {} are under a hold.",
                                      done["before"].string(), done["erased"].integer(), done["held"].integer()));
  return report_progress(done);
}

std::string scope_of_hold(const Json& hold) {
  const std::string sessions =
      hold["of_session"].is_null() ? "every session" : "the session " + hold["of_session"].string();
  return hold["of_agent"].is_null() ? sessions : fmt::format("{} of the agent {}", sessions, hold["of_agent"].string());
}

Result<int> place_hold(const Invocation& given) {
  if (given.has("--all") == (given.has("--session") || given.has("--agent")))
    return invalid("give --session or --agent, or else --all");
  TRY(need_reason(given));
  TRY_SET(const Json hold, ask_daemon(given.home, "holds.place", given.params({"--session", "--agent", "--why"})));
  given.json ? print_json(hold)
             : print_line(fmt::format("Hold {} keeps {}: {} sessions so far, and any that match later.",
                                      hold["hold"].string(), scope_of_hold(hold), hold["sessions"].integer()));
  return kDone;
}

Result<int> list_holds(const Invocation& given) {
  TRY_SET(const Json holds, ask_about_log(given.home, "holds.list"));
  if (given.json) return print_json(holds), kDone;
  if (holds.items().empty()) print_line("No hold is in force.");
  for (const Json& hold : holds.items()) {
    print_line(fmt::format("{}  {}, by {} at {}: {}", hold["hold"].string(), scope_of_hold(hold), hold["by"].string(),
                           hold["time"].string(), hold["why"].string()));
    if (const Json* asker = hold.find("release_asked_by"))
      print_line(fmt::format("    {} has asked for its release", asker->string()));
  }
  return kDone;
}

Result<int> release_hold(const Invocation& given) {
  TRY(need_reason(given));
  TRY_SET(const Json done,
          ask_daemon(given.home, "holds.release", given.params({"--why"}).set("id", given.text("ID"))));
  given.json ? print_json(done)
             : print_line(done["state"] == Json("released")
                              ? "Released."
                              : "Recorded. The hold stays until a second administrator releases it too.");
  return kDone;
}

Result<audit::Checkpoint> checkpoint_for_signoff(const Invocation& given, const std::string& latest) {
  if (!given.has("--checkpoint")) return audit::Checkpoint::parse_unverified(latest);
  TRY_SET(const std::string bytes, read_file(given.text("--checkpoint"), 2 * audit::kMaxNoteBytes));
  TRY_SET(const std::string text, decode_saved(bytes));
  return audit::Checkpoint::parse_unverified(audit::tidy_note(text));
}

Result<int> sign_off(const Invocation& given) {
  const Json typed = given.params({"--from", "--to"});
  Fields fields(typed);
  const audit::Period period = review::read_period(fields);
  TRY(fields.finish());
  if (!period.from) return invalid("say with --from where the period that you reviewed begins");
  TRY_SET(const Voter reviewer, Voter::sign_in(given));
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
  const Json stated = Json(signoff).set("by", reviewer.name()).set("findings_digest", digest_of_findings(findings));
  TRY_SET(const Json done,
          ask_daemon(given.home, "audit.signoff",
                     reviewer.sign(signoff_statement(checkpoint.origin, stated), signoff.set("findings", findings))));
  given.json ? print_json(done)
             : print_line(fmt::format("{} signed off {} records, from {} to {}, with {} findings (record {}).",
                                      reviewer.name(), coverage["scanned"].integer(), done["from"].string(),
                                      done["to"].string(), findings.size(), done["record"].integer()));
  return kDone;
}

Result<int> recompute(const Invocation& given) {
  const auto print_row = [&](const Json& row) {
    if (given.json) return print_json(row);
    const std::string place =
        row["problem"] == Json("log") ? "the log" : fmt::format("record {}", row["record"].integer());
    print_line(fmt::format("{} {}: {}", row["problem"].is_null() ? "unchecked:" : "EXCEPTION:", place,
                           row["message"].string()));
  };
  TRY_SET(const Json sum, run_task(given, "recompute", given.params({"--from", "--to"}), print_row));
  if (given.json) print_json(sum);
  if (!given.json) {
    print_line(fmt::format(
        "Made {} decisions again, and traced {} runs and {} approvals to their consent: {} exceptions.",
        sum["decisions"].integer(), sum["runs"].integer(), sum["approvals"].integer(), sum["exceptions"].integer()));
    if (sum["erased"].integer() > 0)
      print_line(fmt::format("{} erased decisions could not be made again.", sum["erased"].integer()));
  }
  return sum["ok"].boolean() ? kDone : kNotRight;
}

}  // namespace

Commands record_commands() {
  const Parameter why = option("--why", "TEXT", "The reason or matter, for the record");
  Parameter finding = option("--finding", "TEXT", "Something that you found; give it once for each");
  finding.kind = Parameter::Kind::repeated_option;
  return {{"audit recompute", "Make every decision again, and check that each run had consent",
           "audit recompute --from 2026-03-01", period_parameters(), recompute},
          {"audit signoff", "Sign that you have reviewed a period",
           "audit signoff --from 2026-03-01 --to 2026-03-31 --finding 'two grants ran long'",
           with(with(period_parameters(), {finding, option("--checkpoint", "FILE",
                                                           "The checkpoint that you reviewed against (the latest)")}),
                voter_parameters()),
           sign_off},
          {"audit erase",
           "Destroy a session's payloads; the log still verifies",
           "audit erase --session s1 --why 'request 2026-114'",
           {option("--session", "NAME", "The session"), option("--agent", "NAME", "Whose, if two have that name"),
            option("--user", "UID", "Whose, if two users' have that name"), why},
           erase_session},
          {"audit expire", "Apply the policy's retention now", "audit expire", {}, expire_payloads},
          {"audit hold",
           "Keep payloads from erasure and retention",
           "audit hold --session s1 --why 'matter 2026-7'",
           {option("--session", "NAME", "Of this session"), option("--agent", "NAME", "Of this agent"),
            flag("--all", "Of every session"), why},
           place_hold},
          {"audit holds", "List the legal holds in force", "audit holds", {}, list_holds},
          {"audit release",
           "End a legal hold",
           "audit release w7d2kq9m --why 'matter closed'",
           {operand("ID", "The hold"), why},
           release_hold}};
}

}  // namespace interlock::cli
