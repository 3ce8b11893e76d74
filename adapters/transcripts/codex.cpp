#include "adapters/json_outline.h"
#include "adapters/transcripts/formats.h"

namespace interlock::transcripts {
namespace {

// Earlier versions give a program and its arguments, where a hook gets a line.
std::string line_of_words(Strings words) {
  if (words.size() == 3 && words[0].ends_with("sh") && is_one_of(words[1], "-c -lc")) return words[2];
  std::ranges::transform(words, words.begin(), shell_quote);
  return join(words, " ");
}

Result<Json> codex_input(const Json& item) {
  if (item["input"].is_string()) return Json().set("command", item["input"]);
  Json input = item["action"];
  if (item["arguments"].is_string()) {
    const std::string& text = item["arguments"].string();
    if (count_json_values(text) > adapters::kMaxRelayedValues) return invalid("the call has too many values");
    TRY_SET(input, Json::parse(trim(text).empty() ? "{}" : text, adapters::kMaxRelayedDepth));
  }
  if (input["working_directory"].is_string() && item["action"].is_object())
    input.set("workdir", input["working_directory"]).erase("working_directory");
  if (input["command"].is_array() && !item["name"].string().starts_with("mcp__") && item["namespace"].is_null())
    input.set("command", line_of_words(input["command"].strings()));
  return input;
}

std::string codex_tool(const Json& item) {
  const std::string& name = item["name"].string();
  const std::string& space = item["namespace"].string();
  if (item["type"] == Json("local_shell_call") || is_one_of(name, "local_shell container.exec")) return "shell";
  if (!space.starts_with("mcp__")) return name;
  return space + (space.ends_with("__") ? "" : "__") + name;
}

}  // namespace

void CodexRollout::begin(const Json& about) {
  common_.event.session = about["id"].string();
  common_.event.cwd = about["cwd"].string();
  const Json& sub_agent = about["source"]["subagent"];
  is_delegated_ = !sub_agent.is_null();
  common_.parent = sub_agent["thread_spawn"]["parent_thread_id"].string();
  if (is_delegated_ && common_.parent.empty()) common_.parent = about["parent_thread_id"].string();
  common_.forked_from = about["forked_from_id"].string();
  common_.branch = about["git"]["branch"].string();
  common_.is_first_branch = true;
  common_.remote = about["git"]["repository_url"].string();
}

Result<Steps> CodexRollout::of_event(std::string_view name, Json message) const {
  message.set("hook_event_name", name).set("session_id", common_.event.session).set("cwd", common_.event.cwd);
  Steps steps = {common_};
  TRY_SET(steps[0].event, hooks::read_event(message, hooks::Host::codex));
  return steps;
}

Result<Steps> CodexRollout::of_item(const Json& item) const {
  const std::string& type = item["type"].string();
  if (is_one_of(type, "function_call_output custom_tool_call_output"))
    return Steps{result_step(common_, item["call_id"].string(), item["output"], false)};
  if (type == "message" && item["role"] == Json("user") && !is_delegated_) {
    // Codex puts the project's instructions in the user's mouth.
    const std::string text = text_in(item["content"]);
    return text.starts_with("# AGENTS.md") ? Steps() : of_event("UserPromptSubmit", Json().set("prompt", text));
  }
  // Typing into a running command fires no hook, and neither does the hosted web search.
  if (!is_one_of(type, "function_call custom_tool_call local_shell_call") || item["name"] == Json("write_stdin"))
    return Steps();
  TRY_SET(const Json input, codex_input(item));
  return of_event(
      "PreToolUse",
      Json::object({{"tool_name", codex_tool(item)}, {"tool_input", input}, {"tool_use_id", item["call_id"]}}));
}

Result<Steps> CodexRollout::steps(const Json& entry) {
  const std::string& type = entry["type"].string();
  const Json& payload = entry["payload"];
  // A fork's file has a copy of its parent's after its own.
  if (type == "session_meta" && common_.event.session.empty()) begin(payload);
  if (type == "turn_context" && payload["cwd"].is_string()) common_.event.cwd = payload["cwd"].string();
  return type == "response_item" ? of_item(payload) : Steps();
}

}  // namespace interlock::transcripts
