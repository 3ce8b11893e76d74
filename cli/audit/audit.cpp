#include "cli/audit/audit.h"

#include "audit/read/reader.h"
#include "audit/read/rotation.h"
#include "audit/witness/cosignatures.h"
#include "base/os/files.h"
#include "base/text/saved_text.h"
#include "cli/audit/export.h"
#include "cli/print.h"
#include "cli/review/review.h"

namespace interlock::cli {
namespace {

Result<int> print_text(const Invocation& given, std::string_view name, const std::string& text) {
  if (given.json) return print_json(Json().set(name, text)), kDone;
  for (const std::string_view line : split(trim(text), '\n')) print_line(line);
  return kDone;
}

Result<int> key(const Invocation& given) {
  TRY_SET(Database log, of_log(audit::open_snapshot(given.home.path)));
  TRY_SET(const audit::VerifierKey own, of_log(audit::own_key(given.home.path, log)));
  if (!given.has("--current")) return print_text(given, "key", own.text());
  TRY_SET(const audit::KeyHistory keys, of_log(audit::key_history(log, own)));
  return print_text(given, "key", keys.current().text());
}

Result<std::string> chosen_checkpoint(const Invocation& given, Database& log) {
  if (!given.has("--witnessed")) return audit::latest_checkpoint(log);
  TRY_SET(std::string note, audit::witnessed_checkpoint(log));
  if (note.empty()) return unavailable("no witness has cosigned this log; `interlock audit witnesses` says why");
  return note;
}

Result<int> checkpoint(const Invocation& given) {
  TRY_SET(Database log, of_log(audit::open_snapshot(given.home.path)));
  TRY_SET(const std::string note, of_log(chosen_checkpoint(given, log)));
  return print_text(given, "checkpoint", note);
}

Result<int> prove(const Invocation& given) {
  TRY_SET(const int64_t index, given.number("INDEX", 0, INT64_MAX));
  TRY_SET(Database log, of_log(audit::open_snapshot(given.home.path)));
  TRY_SET(const std::string note, of_log(chosen_checkpoint(given, log)));
  TRY_SET(const std::string proof, of_log(audit::proof_file(log, index, note)));
  return print_text(given, "proof", proof);
}

// A file that may have been through an editor or another system's shell.
Result<std::string> read_saved(const std::string& path) {
  TRY_SET(const std::string bytes, read_file(path, 2 * audit::kMaxNoteBytes));
  return decode_saved(bytes);
}

Result<std::string> text_or_file(const std::string& given) { return exists(given) ? read_saved(given) : given; }

Result<Json> verify_params(const Invocation& given) {
  Json params = Json::object({{"envelopes", given.has("--envelopes")}});
  if (given.has("--key")) {
    TRY_SET(const std::string key, text_or_file(given.text("--key")));
    params.set("key", key);
  }
  TRY_SET(const std::string since, read_since(given));
  if (!since.empty()) params.set("since", since);
  if (!given.has("--witness")) return params;
  TRY_SET(std::string listed, text_or_file(given.text("--witness")));
  std::ranges::replace(listed, ',', '\n');
  Strings witnesses;
  for (const std::string_view line : split(listed, '\n')) {
    if (!trim(line).empty()) witnesses.emplace_back(line);
  }
  if (witnesses.empty()) return invalid("--witness needs a witness's key, and was given nothing");
  return params.set("witnesses", witnesses);
}

void print_contents(const Json& result) {
  const auto count = [&](std::string_view name) { return result[name].integer(); };
  if (result["envelopes_only"].boolean()) {
    print_line(fmt::format("Verified {} records, without looking at their payloads.", count("records")));
  } else {
    print_line(
        fmt::format("Verified {} records and {} payloads{}.", count("records"), count("payloads"),
                    result["payloads_opened"].boolean() ? "" : " (present, but their keys are not here to open them)"));
  }
  if (count("erased") > 0)
    print_line(fmt::format("{} more payloads were erased, each with a record of that.", count("erased")));
  if (count("votes") > 0) print_line(fmt::format("Each of {} votes has its approver's signature.", count("votes")));
  if (count("unsigned_votes") > 0)
    print_line(fmt::format("{} votes are from before approvers had keys.", count("unsigned_votes")));
  if (!result["previous_origin"].is_null())
    print_line(fmt::format("This log took over from {}; record 0 says why.", result["previous_origin"].string()));
}

void print_grounds(const Invocation& given, const Json& result) {
  const int64_t rotations = result["rotations"].integer();
  print_line(given.has("--key") ? fmt::format("They are signed by the key given{}.",
                                              rotations > 0 ? ", and those that rotations tie to it" : "")
                                : "The key is the home's own; an auditor should give --key.");
  if (rotations > 0) print_line(fmt::format("Key rotations: {}, each signed by the old key and the new.", rotations));
  if (given.has("--since"))
    print_line(fmt::format("The log extends the checkpoint given, of {} records.", result["since"].integer()));
  if (!result["witnesses"].items().empty()) {
    print_witnessing(result);
    if (!given.has("--witness")) print_line("The witnesses' keys are the log's own; an auditor should give --witness.");
  } else if (!given.has("--since")) {
    print_line("Only a checkpoint kept elsewhere (--since) can show that this is no older copy.");
  }
}

Result<int> verify(const Invocation& given) {
  TRY_SET(const Json params, verify_params(given));
  if (given.has("--bundle")) return verify_bundle(given, params);
  if (given.has("--from") || given.has("--to")) return invalid("--from and --to say what a --bundle must cover");
  TRY_SET(const Json result, run_task(given, "verify", params));
  const bool is_sound = result["ok"].boolean();
  if (given.json) {
    print_json(result);
  } else if (is_sound) {
    print_contents(result);
    print_grounds(given, result);
  } else {
    print_line("FAILED: " + result["message"].string());
  }
  return is_sound ? kDone : kNotRight;
}

}  // namespace

Result<std::string> read_since(const Invocation& given) {
  if (!given.has("--since")) return std::string();
  TRY_SET(const std::string saved, read_saved(given.text("--since")));
  std::string note = audit::tidy_note(saved);
  if (const auto parsed = audit::Checkpoint::parse_unverified(note); !parsed)
    return invalid("{}: {}; `interlock audit checkpoint` prints one", given.text("--since"), parsed.error().message);
  return note;
}

Commands audit_commands() {
  const Parameter witnessed = flag("--witnessed", "Take the latest checkpoint that has cosignatures, with them");
  return {{"audit key",
           "Print the key that verifies the log",
           "audit key",
           {flag("--current", "The one that signs now, which witnesses need, and not the first")},
           key},
          {"audit checkpoint",
           "Print the latest signed checkpoint; keep it elsewhere",
           "audit checkpoint > monday.checkpoint",
           {witnessed},
           checkpoint},
          {"audit verify",
           "Check the whole log",
           "audit verify --key \"$KEY\" --since monday.checkpoint",
           {option("--key", "KEY", "The verifier key, or a file with it (else the home's own)"),
            option("--since", "FILE", "An earlier checkpoint that the log must extend"),
            option("--witness", "KEYS", "Witnesses that must have cosigned it: keys with commas between, or a file"),
            flag("--envelopes", "Check the chain, tree, checkpoints and votes, and no payload"),
            option("--bundle", "FILE", "Check this file from `audit bundle`, and no home"),
            option("--from", "TIME", "The bundle must be complete from this time"),
            option("--to", "TIME", "The bundle must be complete up to this time")},
           verify},
          {"audit prove",
           "Print a C2SP proof that one record is in the log",
           "audit prove 41 > 41.tlog-proof",
           {operand("INDEX", "The record"), witnessed},
           prove}};
}

}  // namespace interlock::cli
