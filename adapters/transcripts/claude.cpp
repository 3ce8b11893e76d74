#include "adapters/transcripts/formats.h"

namespace interlock::transcripts {
namespace {

Step common_to(const Json& entry) {
  Step step{.uuid = entry["uuid"].string(),
            .forked_from = entry["forkedFrom"]["sessionId"].string(),
            .branch = entry["gitBranch"].string()};
  step.event.session = entry["sessionId"].string();
  return step;
}

Result<void> add_claude_event(const Json& entry, std::string_view name, Json message, Steps& steps) {
  message.set("hook_event_name", name).set("session_id", entry["sessionId"]).set("cwd", entry["cwd"]);
  Step& step = steps.emplace_back(common_to(entry));
  TRY_SET(step.event, hooks::read_event(message, hooks::Host::claude));
  return {};
}

// The transcript has a slash command in tags, where a hook gets what was typed.
std::string as_typed(std::string text) {
  constexpr std::string_view kStart = "<command-args>";
  const size_t start = text.find(kStart);
  if (!text.starts_with("<command-") || start == text.npos) return text;
  const size_t first = start + kStart.size();
  return text.substr(first, text.find("</command-args>", first) - first);
}

Result<void> add_claude_prompt(const Json& entry, const Json& content, Steps& steps) {
  const bool is_users = !entry["isSidechain"].boolean() && !entry["isMeta"].boolean() &&
                        !entry["isCompactSummary"].boolean() && !content.is_null();
  if (!is_users) return {};
  return add_claude_event(entry, "UserPromptSubmit", Json().set("prompt", as_typed(text_in(content))), steps);
}

void add_claude_result(const Json& entry, const Json& block, Steps& steps) {
  // The first is what a hook gets, but a sub-agent's transcript may have only what the model got.
  const bool has_whole = !entry["toolUseResult"].is_null() && entry["message"]["content"].items().size() == 1;
  const bool failed = block["is_error"].boolean();
  steps.push_back(result_step(common_to(entry), block["tool_use_id"].string(),
                              has_whole ? entry["toolUseResult"] : block["content"], failed));
  steps.back().was_refused = failed && text_in(block["content"]).starts_with("The user doesn't want to");
}

}  // namespace

Result<Steps> claude_steps(const Json& entry) {
  Steps steps;
  const std::string& type = entry["type"].string();
  const Json& content = entry["message"]["content"];
  for (const Json& block : content.items()) {
    if (type == "user" && block["type"] == Json("tool_result")) add_claude_result(entry, block, steps);
    if (type != "assistant" || block["type"] != Json("tool_use")) continue;
    const Json use =
        Json::object({{"tool_name", block["name"]}, {"tool_input", block["input"]}, {"tool_use_id", block["id"]}});
    TRY(add_claude_event(entry, "PreToolUse", use, steps));
  }
  if (type == "user" && steps.empty()) TRY(add_claude_prompt(entry, content, steps));
  // What the user types while the agent works.
  if (entry["attachment"]["type"] == Json("queued_command"))
    TRY(add_claude_prompt(entry, entry["attachment"]["prompt"], steps));
  return steps;
}

}  // namespace interlock::transcripts
