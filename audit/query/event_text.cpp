#include "audit/query/event_text.h"

namespace interlock::audit {
namespace {

constexpr size_t kMaxEventBytes = 400;

std::string approval_text(const record::Approval& approval, const Json& payload) {
  if (!approval.is_vote()) {
    const std::string cause = approval.cause.empty() ? "" : fmt::format(" ({})", approval.cause);
    return fmt::format("request {} is {}{}", approval.approval, record::name_of(approval.state), cause);
  }
  return fmt::format("{} {} request {}{}", approval.approver,
                     approval.vote == record::Approval::Vote::approve ? "approved" : "refused", approval.approval,
                     payload["note"].is_null() ? "" : ": " + payload["note"].string());
}

std::string count_files(int64_t count) { return fmt::format("{} file{}", count, count == 1 ? "" : "s"); }

std::string outcome_text(const record::Outcome& it) {
  if (it.outcome == record::Outcome::Kind::unknown) return "what became of the command is unknown";
  return fmt::format("the command {}, with code {}{}", record::name_of(it.outcome), it.exit_code,
                     it.files > 0 ? ", and changed " + count_files(it.files) : "");
}

std::string report_text(const record::Report& it) {
  if (it.overruled) return fmt::format("the agent's host ran the call of record {} without leave", it.decision);
  return it.is_error ? "the tool reported an error" : "the tool's output was looked at";
}

std::string receive_text(const record::Receive& it) {
  if (it.unverified) return "took on the highest labels, for a statement that could not be verified";
  if (!it.store.empty()) return "took on labels from the store " + it.store;
  return fmt::format("took on the labels of record {}{}", it.hand_off, it.origin.empty() ? "" : " of " + it.origin);
}

std::string whole_text(const record::Record& event, const Json& payload, bool is_damaged, ShowCall show_call) {
  using namespace record;
  const std::string_view kind = event.kind();
  // A vote says enough without its note.
  if (event_text_needs_payload(event) && !event.is<Approval>()) {
    if (event.payload.empty()) return std::string(kind);
    if (payload.is_null()) {
      return fmt::format("{} ({})", event.is<Decision>() ? event.as<Decision>()->tool : kind,
                         is_damaged ? "damaged" : "erased");
    }
  }
  return event.visit(
      [&](const Decision& it) { return show_call(it.tool, payload["request"]["args"]); },
      [&](const Approval& it) { return approval_text(it, payload); },
      [&](const Prompt&) { return "the user said: " + payload["text"].string(); },
      [&](const Read& it) {
        return it.assumed ? "the command used files that could not all be watched"
                          : "the command opened " + payload["path"].string();
      },
      [&](const Connection& it) {
        return fmt::format("{} bytes went to {} and {} came back", it.bytes_sent, payload["to"].string(),
                           it.bytes_received);
      },
      [](const Outcome& it) { return outcome_text(it); }, [](const Report& it) { return report_text(it); },
      [](const Grant& it) { return fmt::format("grant {} is {}", it.grant, record::name_of(it.state)); },
      [](const Clear& it) { return fmt::format("{} cleared the labels", it.by); },
      [](const Replay& it) { return fmt::format("a retry got the answer of record {}", it.decision); },
      [](const FileLabels& it) { return fmt::format("the labels of {} files changed", it.files); },
      [](const Planted& it) { return fmt::format("{} files were written that would run later", it.files); },
      [](const Written& it) {
        return fmt::format("the call of record {} changed {}", it.decision, count_files(it.files));
      },
      [](const Undo& it) { return fmt::format("{} began to undo the changes to {}", it.by, count_files(it.files)); },
      [](const Undone& it) {
        return fmt::format("the undo took back {}{}", count_files(it.files),
                           it.conflicts > 0 ? fmt::format(", and had to leave {}", it.conflicts) : "");
      },
      [](const Access& it) { return fmt::format("{} looked at this session", it.by); },
      [](const Inherit& it) { return fmt::format("took on the labels of the session {}", it.from); },
      [](const HandOff&) { return std::string("was given a statement of its labels"); },
      [](const Receive& it) { return receive_text(it); },
      [](const Stored& it) {
        return it.by.empty() ? fmt::format("left its labels in the store {}", it.store)
                             : fmt::format("{} cleared the labels of the store {}", it.by, it.store);
      },
      [](const Define& it) { return fmt::format("{} tools were first seen", it.tools); },
      [](const End&) { return std::string("the session was ended"); }, [&](const auto&) { return std::string(kind); });
}

}  // namespace

bool event_text_needs_payload(const record::Record& record) {
  return record.is<record::Decision>() || record.is<record::Approval>() || record.is<record::Prompt>() ||
         record.is<record::Read>() || record.is<record::Connection>();
}

std::string event_text(const record::Record& record, const Json& payload, bool is_damaged, ShowCall show_call) {
  return shorten(whole_text(record, payload, is_damaged, show_call), kMaxEventBytes);
}

std::string verdict_text(const record::Decision& decision) {
  if (decision.unjudged) return "ran without being judged";
  if (decision.verdict != Verdict::allow) return decision.verdict == Verdict::ask ? "held" : "denied";
  if (!decision.would) return decision.grants.empty() ? "allowed" : "allowed by a grant";
  return fmt::format("let through by watch mode, and would have been {}",
                     decision.would == Verdict::deny ? "denied" : "held");
}

}  // namespace interlock::audit
