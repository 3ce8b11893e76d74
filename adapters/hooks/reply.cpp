#include "adapters/hooks/reply.h"

namespace interlock::hooks {
namespace {

Json in_claudes_form(const Event& event, Json fields) {
  return Json::object({{"hookSpecificOutput", fields.set("hookEventName", event.name)}});
}

Json decision_reply(const Event& event, std::string_view decision, const std::string& reason) {
  if (event.host == Host::gemini) return Json::object({{"decision", decision}, {"reason", reason}});
  if (event.host == Host::cursor) {
    return Json::object({{"permission", decision}, {"user_message", reason}, {"agent_message", reason}});
  }
  Json fields = Json::object({{"permissionDecision", decision}, {"permissionDecisionReason", reason}});
  if (event.host != Host::copilot) return in_claudes_form(event, fields);
  // An editor that sends Copilot's named events reads Claude Code's form.
  if (!event.name.empty()) fields.set("hookSpecificOutput", in_claudes_form(event, fields)["hookSpecificOutput"]);
  return fields;
}

Json rewrite_reply(const Event& event, const std::string& line) {
  const Json input = Json(event.input).set("command", line);
  if (event.host == Host::copilot) return Json::object({{"modifiedArgs", input}});
  if (event.host == Host::gemini) return in_claudes_form(event, Json::object({{"tool_input", input}}));
  Json fields = Json::object({{"updatedInput", input}});
  // Without a decision these two may drop the new line, and run the old one.
  if (event.host == Host::codex || event.permission_mode == "auto") fields.set("permissionDecision", "allow");
  return in_claudes_form(event, fields);
}

}  // namespace

bool can_ask(const Event& event) {
  if (event.host == Host::cursor) return event.name.ends_with("Execution");
  if (event.host == Host::copilot) return true;
  // In the other modes, no person may be looking.
  return event.host == Host::claude && event.name == "PreToolUse" &&
         !is_one_of(event.permission_mode, "auto bypassPermissions dontAsk");
}

bool can_rewrite(const Event& event) {
  if (!event.input["command"].is_string() || event.host == Host::cursor) return false;
  return event.host == Host::copilot ? event.name.empty() : event.name != "PreSkillShellCommand";
}

Json reply_to(const Event& event, const Answer& answer) {
  switch (answer.kind) {
    case Answer::Kind::refuse: return decision_reply(event, "deny", answer.text);
    case Answer::Kind::ask: return decision_reply(event, "ask", answer.text);
    case Answer::Kind::rewrite: return rewrite_reply(event, answer.text);
    case Answer::Kind::proceed: break;
  }
  // Cursor takes silence for a failure.
  if (event.host != Host::cursor) return {};
  return event.kind == Event::Kind::prompt ? Json::object({{"continue", true}}) : Json::object();
}

}  // namespace interlock::hooks
