#include "audit/query/story.h"

#include "audit/query/facets.h"
#include "base/text/text.h"

namespace interlock::audit {
namespace {

constexpr size_t kMaxEventBytes = 400;

std::string vote_text(const Json& record, const Json& payload) {
  const std::string& id = record["approval"].string();
  if (record["vote"].is_null()) {
    const std::string cause = record["cause"].is_null() ? "" : fmt::format(" ({})", record["cause"].string());
    return fmt::format("request {} is {}{}", id, record["state"].string(), cause);
  }
  return fmt::format("{} {} request {}{}", record["approver"].string(),
                     record["vote"] == Json("approve") ? "approved" : "refused", id,
                     payload["note"].is_null() ? "" : ": " + payload["note"].string());
}

using ShowCall = std::string (*)(const std::string&, const Json&);

std::string whole_text(const Json& record, const Json& payload, bool is_damaged, ShowCall show_call) {
  const std::string& kind = record["kind"].string();
  if (kind == "approval") return vote_text(record, payload);
  if (kind == "grant") return fmt::format("grant {} is {}", record["grant"].string(), record["state"].string());
  if (kind == "outcome" && record["exit_code"].is_null()) return "what became of the command is unknown";
  if (kind == "outcome")
    return fmt::format("the command {}, with code {}", record["outcome"].string(), record["exit_code"].dump());
  if (record["overruled"].boolean())
    return fmt::format("the agent's host ran the call of record {} without leave", record["decision"].integer());
  if (kind == "report")
    return record["is_error"].boolean() ? "the tool reported an error" : "the tool's output was looked at";
  if (kind == "clear") return fmt::format("{} cleared the labels", record["by"].string());
  if (kind == "replay") return fmt::format("a retry got the answer of record {}", record["decision"].integer());
  if (kind == "file_labels") return fmt::format("the labels of {} files changed", record["files"].integer());
  if (kind == "planted") return fmt::format("{} files were written that would run later", record["files"].integer());
  if (kind == "access") return fmt::format("{} looked at this session", record["by"].string());
  if (kind == "inherit") return fmt::format("took on the labels of the session {}", record["from"].string());
  if (kind == "define") return fmt::format("{} tools were first seen", record["tools"].integer());
  if (kind == "end") return "the session was ended";
  if (record["payload"].is_null() || !is_told_from_payload(record)) return kind;
  if (payload.is_null())
    return (kind == "decision" ? record["tool"].string() : kind) + (is_damaged ? " (damaged)" : " (erased)");
  if (kind == "decision") return show_call(record["tool"].string(), payload["request"]["args"]);
  if (kind == "prompt") return "the user said: " + payload["text"].string();
  if (kind == "read" && record["assumed"].boolean()) return "the command used files that could not all be watched";
  if (kind == "read") return "the command opened " + payload["path"].string();
  if (kind == "connection") {
    return fmt::format("{} bytes went to {} and {} came back", record["bytes_sent"].integer(), payload["to"].string(),
                       record["bytes_received"].integer());
  }
  return kind;
}

}  // namespace

bool is_told_from_payload(const Json& record) {
  return includes(std::vector<std::string_view>{"decision", "approval", "prompt", "read", "connection"},
                  record["kind"].string());
}

std::string standing_text(const Json& decision) {
  const std::string standing = standing_of(decision);
  if (standing == "unjudged") return "ran without being judged";
  if (standing == "watched")
    return fmt::format("let through by watch mode, and would have been {}",
                       decision["would"] == Json("deny") ? "denied" : "held");
  if (standing == "allow") return decision["grants"].is_null() ? "allowed" : "allowed by a grant";
  return standing == "ask" ? "held" : standing == "deny" ? "denied" : standing;
}

std::string event_text(const Json& record, const Json& payload, bool is_damaged, ShowCall show_call) {
  return shorten(whole_text(record, payload, is_damaged, show_call), kMaxEventBytes);
}

}  // namespace interlock::audit
