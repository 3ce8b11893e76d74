#include "adapters/json_outline.h"
#include "adapters/transcripts/formats.h"
#include "base/text/percent.h"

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

// The patch that makes these changes.
std::string patch_of(const Json& changes) {
  std::string patch = "*** Begin Patch\n";
  for (const auto& [path, change] : changes.members()) {
    const std::string& type = change["type"].string();
    patch += fmt::format("*** {} File: {}\n", type == "add" ? "Add" : type == "delete" ? "Delete" : "Update", path);
    if (change["move_path"].is_string()) patch += fmt::format("*** Move to: {}\n", change["move_path"].string());
    if (type == "delete") continue;
    for (const std::string_view line : split(change[type == "add" ? "content" : "unified_diff"].string(), '\n'))
      patch += fmt::format("{}{}\n", type == "add" ? "+" : "", line);
  }
  return patch + "*** End Patch";
}

// As a hook is told of it. Null for an item that is no use of a tool.
Json scripted_use(const Json& item) {
  const auto use = [&](const std::string& tool, Json input) {
    return Json::object({{"tool_name", tool}, {"tool_input", std::move(input)}, {"tool_use_id", item["id"]}});
  };
  const std::string& type = item["type"].string();
  if (type == "FileChange") return use("apply_patch", Json().set("command", patch_of(item["changes"])));
  if (type == "McpToolCall")
    return use(fmt::format("mcp__{}__{}", item["server"].string(), item["tool"].string()), item["arguments"]);
  if (type != "CommandExecution") return {};
  constexpr std::string_view kScheme = "file://";
  const std::string& folder = item["cwd"].string();
  return use("shell",
             Json::object(
                 {{"command", line_of_words(item["command"].strings())},
                  {"workdir", folder.starts_with(kScheme) ? percent_decoded(folder.substr(kScheme.size())) : folder}}));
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

// In code mode the model writes a script, and hooks see the tools that it uses. Those are recorded only once they end.
Result<Steps> CodexRollout::of_scripted(const Json& item) {
  const Json use = item["id"].string().starts_with("exec-") ? scripted_use(item) : Json();
  if (use.is_null()) return Steps();
  silent_script_.clear();
  TRY_SET(Steps steps, of_event("PreToolUse", use));
  steps.push_back(result_step(common_, item["id"].string(),
                              hooks::first_of(item, {"aggregated_output", "result", "stdout"}),
                              item["status"] != Json("completed")));
  return steps;
}

Result<Steps> CodexRollout::of_item(const Json& item) {
  const std::string& type = item["type"].string();
  if (type == "custom_tool_call" && item["name"] == Json("exec")) {
    if (contains(item["input"].string(), "tools.")) silent_script_ = item["call_id"].string();
    return Steps();
  }
  if (type == "custom_tool_call_output" && !silent_script_.empty() &&
      item["call_id"].string() == std::exchange(silent_script_, ""))
    return invalid("the tools that this script used were not recorded");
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
  if (type == "event_msg" && payload["type"] == Json("item_completed")) return of_scripted(payload["item"]);
  return type == "response_item" ? of_item(payload) : Steps();
}

}  // namespace interlock::transcripts
