#include "adapters/hooks/event.h"

#include "adapters/json_outline.h"

namespace interlock::hooks {
namespace {

using Kind = Event::Kind;

Result<Json> parse_within_limits(std::string_view text) {
  if (count_json_values(text) > adapters::kMaxRelayedValues) {
    return invalid("the event is over the limit of {} values; make a smaller call", adapters::kMaxRelayedValues);
  }
  return Json::parse(text, adapters::kMaxRelayedDepth);
}

// Cursor and Copilot give some values as JSON inside a string.
Result<Json> unwrapped(const Json& value) {
  return trim(value.string()).starts_with('{') ? parse_within_limits(value.string()) : value;
}

// Cursor and Copilot also load the hooks in Claude Code's settings.
Host sender_of(const Json& message, Host expected) {
  const std::string& name = message["hook_event_name"].string();
  if (!first_of(message, {"conversation_id", "cursor_version"}).is_null()) return Host::cursor;
  if (!first_of(message, {"sessionId", "toolName"}).is_null()) return Host::copilot;
  if (is_one_of(name, "BeforeTool AfterTool BeforeAgent")) return Host::gemini;
  if (message.find("turn_id") != nullptr) return Host::codex;
  if (!is_one_of(name, "PreToolUse PostToolUse PostToolUseFailure UserPromptSubmit")) return expected;
  if (message.find("timestamp") != nullptr) return Host::copilot;
  return expected == Host::codex || expected == Host::copilot ? expected : Host::claude;
}

Kind kind_by_fields(const Json& message) {
  const auto has = [&](std::string_view key) { return message.find(key) != nullptr; };
  if (has("toolName")) return has("toolResult") || has("error") ? Kind::after : Kind::before;
  if (has("prompt")) return Kind::prompt;
  if (has("source")) return Kind::start;
  return has("reason") ? Kind::end : Kind::other;
}

Result<Kind> kind_of(const Json& message, const Event& event) {
  const std::string name = lower(event.name);
  const bool names_tool = !first_of(message, {"tool_name", "tool_input", "toolName", "toolArgs"}).is_null();
  if (name.empty()) {
    const Kind kind = kind_by_fields(message);
    const bool is_known = kind != Kind::other || (!names_tool && message.find("sessionId") != nullptr);
    if (event.host == Host::copilot && is_known) return kind;
    return invalid("the event has no \"hook_event_name\"");
  }
  if (is_one_of(name,
                "pretooluse beforetool preskillshellcommand beforeshellexecution beforemcpexecution "
                "beforereadfile")) {
    return Kind::before;
  }
  // Cursor reports a refusal as a failure, although nothing ran.
  if (message["failure_type"] == Json("permission_denied")) return Kind::other;
  if (is_one_of(name, "posttooluse posttoolusefailure aftertool aftershellexecution aftermcpexecution")) {
    return Kind::after;
  }
  if (is_one_of(name, "userpromptsubmit userpromptsubmitted beforeagent beforesubmitprompt")) return Kind::prompt;
  if (name == "sessionstart") return Kind::start;
  if (name == "sessionend") return Kind::end;
  if (event.host == Host::cursor && is_one_of(name, "subagentstart subagentstop")) return Kind::sub_agent;
  if (!names_tool || is_one_of(name, "permissionrequest permissiondenied")) return Kind::other;
  return invalid("the event \"{}\" names a tool, but is not known; take the hook off it", shorten(event.name, 80));
}

Result<void> read_tool(const Json& message, Event& event) {
  event.tool = first_of(message, {"tool_name", "toolName"}).string();
  TRY_SET(event.input, unwrapped(first_of(message, {"tool_input", "toolArgs"})));
  // Codex tells of a patch that is given to its shell twice, and the two must count as one call.
  event.call_id = first_of(message, {"parent_tool_use_id", "tool_use_id"}).string();
  if (event.tool != "apply_patch") event.call_id = message["tool_use_id"].string();

  if (event.name.ends_with("ShellExecution")) {
    event.tool = "Shell";
    event.input = Json::object({{"command", message["command"]}});
  } else if (event.name == "beforeReadFile") {
    event.tool = "Read";
    event.input = Json::object({{"file_path", message["file_path"]}});
  } else if (event.name.ends_with("MCPExecution") || (event.host == Host::cursor && event.tool.starts_with("MCP:"))) {
    if (event.tool.starts_with("MCP:")) event.tool.erase(0, 4);
    event.server = message["mcp_server_name"].string();
    if (event.server.empty()) event.server = "unknown";
  } else if (const Json& context = message["mcp_context"]; !context["server_name"].string().empty()) {
    event.server = context["server_name"].string();
    event.tool = context["tool_name"].string();
  }
  if (event.tool.empty()) return invalid("the event names no tool");
  return {};
}

const std::initializer_list<std::string_view> kOutputKeys = {"tool_response", "tool_output", "toolResult",
                                                             "tool_result",   "result_json", "output",
                                                             "content",       "error",       "error_message"};

void read_output(const Json& message, Event& event) {
  const Json& output = first_of(message, kOutputKeys);
  const Json& result_type = first_of(output, {"resultType", "result_type"});
  event.failed = event.name.ends_with("Failure") || message.find("error") != nullptr || !output["error"].is_null() ||
                 output["isError"].boolean() || (result_type.is_string() && result_type != Json("success"));
  // Of Gemini's and Copilot's results, only this part reaches the model.
  const Json& seen = first_of(output, {"llmContent", "textResultForLlm", "text_result_for_llm"});
  event.output = seen.is_null() || (event.host != Host::gemini && event.host != Host::copilot) ? output : seen;
  if (event.host == Host::cursor) event.output = unwrapped(output).value_or(output);
}

std::string user_prompt_in(const Json& message) {
  const Json& source = message["source"];
  const bool is_delegated = !first_of(message, {"agent_id", "agentId", "parent_agent_id", "parentAgentId"}).is_null();
  const std::string& text = message["prompt"].string();
  // Not every version gives a source, but notifications and other agents' messages come wrapped in a tag.
  if (is_delegated || (!source.is_null() && source != Json("user")) || trim(text).starts_with('<')) return "";
  // Gemini adds the files that the prompt mentions.
  return text.substr(0, text.find("--- Content from referenced"));
}

void read_session(const Json& message, Event& event) {
  event.session = first_of(message, {"conversation_id", "session_id", "sessionId"}).string();
  const std::string& parent =
      first_of(message, {"parent_conversation_id", "parent_agent_id", "parentAgentId"}).string();
  if (event.kind == Kind::sub_agent) {
    event.sub_session = message["subagent_id"].string();
  } else if (!parent.empty() && parent != event.session) {
    event.sub_session = event.session;
  }
  if (!parent.empty()) event.session = parent;
  event.cwd = message["cwd"].string();
  event.roots = message["workspace_roots"].strings();
  if (event.cwd.empty() && !event.roots.empty()) event.cwd = event.roots.front();
  event.transcript = first_of(message, {"transcript_path", "transcriptPath"}).string();
  event.permission_mode = message["permission_mode"].string();
}

}  // namespace

const Json& first_of(const Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (!object[key].is_null()) return object[key];
  }
  return object[*keys.begin()];
}

Result<Event> parse_event(std::string_view text, Host expected) {
  if (trim(text).empty()) return invalid("there is no event on standard input; a coding agent runs this command");
  TRY_SET(const Json message, parse_within_limits(text));
  return read_event(message, expected);
}

std::string session_of_result(const Json& outline, Host expected) {
  Event event{.host = sender_of(outline, expected), .name = outline["hook_event_name"].string()};
  const bool has_output = std::ranges::any_of(kOutputKeys, [&](auto key) { return outline.find(key) != nullptr; });
  event.kind = kind_of(outline, event).value_or(has_output ? Kind::after : Kind::other);
  if (event.kind == Kind::after) read_session(outline, event);
  return event.session;
}

Result<Event> read_event(const Json& message, Host expected) {
  if (!message.is_object()) return invalid("the event is not a JSON object");

  Event event{.host = sender_of(message, expected), .name = message["hook_event_name"].string()};
  TRY_SET(event.kind, kind_of(message, event));
  if (event.kind == Kind::other) return event;
  read_session(message, event);
  if (event.session.empty()) return invalid("the event names no session; update {}", name_of(event.host));
  if (!event.cwd.empty() && !event.cwd.starts_with('/')) return invalid("the event's \"cwd\" is not an absolute path");
  if (event.kind == Kind::before || event.kind == Kind::after) {
    TRY(read_tool(message, event));
    read_output(message, event);
  }
  if (event.kind == Kind::prompt) event.user_prompt = user_prompt_in(message);
  event.continues = event.kind == Kind::start && is_one_of(message["source"].string(), "fork resume compact");
  return event;
}

}  // namespace interlock::hooks
