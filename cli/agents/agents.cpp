// Named agents: their tokens, owners, folders and policies, and their deletion.

#include "cli/agents/commands.h"
#include "cli/describe.h"
#include "rules/load/agent_policy.h"

namespace interlock::cli {
namespace {

Json agent_params(const Invocation& given) { return Json::object({{"name", given.text("NAME")}}); }

Result<Json> agent_settings(const Invocation& given) {
  Json params = given.params({"--owner"}, agent_params(given));
  TRY(given.refuse_both("--folder", "--no-folders"));
  TRY(given.refuse_both("--policy", "--no-policy"));
  TRY(given.refuse_empty("--folder", "a folder"));
  if (given.has("--folder") || given.has("--no-folders"))
    params.set("folders", json_array(given.texts("--folder"), resolve_path));
  if (given.has("--no-policy")) params.set("policy", "");
  if (!given.has("--policy")) return params;
  const std::string file = given.text("--policy");
  TRY_SET(const std::string bytes, read_file(file, 2 * rules::kMaxAgentPolicyBytes));
  TRY_SET(const std::string text, rules::decode_document(bytes, file));
  // A file that failed to be written must not take the agent's rules away.
  if (trim(text).empty())
    return invalid("{} is empty; for the host's policy alone, leave it out or give --no-policy", file);
  // JSON would turn it into another text.
  if (!is_utf8(text)) return invalid("{} is not UTF-8; save it as that", file);
  return params.set("policy", text).set("policy_file", file);
}

// Alone on stdout, so that it can be sent to a file.
Result<int> print_token(const Invocation& given, const Json& done) {
  if (given.json) return print_json(done), kDone;
  complain(
      "this token of {} is shown only once; give it to the agent in INTERLOCK_TOKEN, or in a file "
      "that INTERLOCK_TOKEN_FILE names",
      done["agent"]);
  print_line(done["token"].string());
  return kDone;
}

Result<int> create_agent(const Invocation& given) {
  TRY_SET(const Json params, agent_settings(given));
  TRY_SET(const Json done, given.ask("agents.create", params));
  return print_token(given, done);
}

Result<int> rotate_agent_token(const Invocation& given) {
  TRY_SET(const Json done, given.ask("agents.rotate_token", agent_params(given)));
  return print_token(given, done);
}

Result<int> set_agent(const Invocation& given) {
  TRY_SET(const Json params, agent_settings(given));
  if (params.members().size() == 1) return invalid("say what to change: --owner, --folder or --policy");
  TRY_SET(const Json done, given.ask("agents.set", params));
  const Strings changes = done["changes"].strings();
  if (changes.empty()) return print_result(given, done, "That is what it had already.");
  return print_result(given, done, "Changed the {} of {} (record {}).", join(changes, " and "), done["agent"],
                      done["record"]);
}

std::string folders_text(const Json& agent, std::string_view separator) {
  return agent["folders"].items().empty() ? "none" : join(agent["folders"].strings(), separator);
}

Result<int> list_agents(const Invocation& given) {
  TRY_SET(const Json list, given.ask("agents.list"));
  return print_list(given, list, "There is no named agent; `interlock agents create` makes one.",
                    {"agent", "state", "owner", "user", "policy", "folders"}, [](const Json& agent) -> Strings {
                      return {agent["agent"].string(),
                              agent["state"].string(),
                              agent["owner"].string(),
                              agent["user"].dump(),
                              agent["has_policy"].boolean() ? "own" : "host's",
                              folders_text(agent, ", ")};
                    });
}

Result<int> show_agent(const Invocation& given) {
  TRY_SET(const Json agent, given.ask("agents.show", agent_params(given)));
  if (given.json) return print_json(agent), kDone;
  Description text;
  text.field("Agent", fmt::format("{}, {}", agent["agent"], agent["state"]));
  text.field("Owner", agent["owner"].string()).field("Created", agent["created"].string());
  text.field("User", agent["user"].dump() +
                         (agent["user"] == agent["host_user"] ? "" : ", in the log only: the daemon is not root"));
  text.field("Folders", folders_text(agent, "\n"));
  text.field("Has", fmt::format("{} sessions, {} waiting requests and {} grants", agent["sessions"], agent["pending"],
                                agent["grants"]));
  const std::string own = agent["policy_text"].is_null() ? "its own" : std::string(trim(agent["policy_text"].string()));
  text.field("Policy", agent["has_policy"].boolean() ? own : "the host's alone").print();
  return kDone;
}

Result<int> delete_agent(const Invocation& given) {
  if (!given.has("--yes")) return invalid("this destroys the agent's storage and secrets for good; add --yes to go on");
  TRY_SET(const Json done,
          given.ask("agents.delete", given.params({"--why"}, agent_params(given)).set("erase", given.has("--erase"))));
  if (given.json) print_json(done);
  if (!done["finished"].boolean()) {
    return unavailable("{} can no longer call, and the daemon will finish deleting it when it can: {}", done["agent"],
                       done["problem"]);
  }
  if (given.json) return kDone;
  print_line("Deleted {} (record {}). The payloads of its records {}.", done["agent"], done["record"],
             done["erase"].boolean() ? "are erased" : "stay in the log");
  std::vector<Strings> rows;
  for (const auto& [what, count] : done["destroyed"].members())
    rows.push_back({what, count.is_array() ? std::to_string(count.items().size()) : text_of(count)});
  print_table(rows);
  return kDone;
}

}  // namespace

Commands agent_commands() {
  const Parameter name = operand("NAME", "The agent");
  const Parameters settings = {
      name,
      option("--owner", "PERSON", "The enrolled person whom `exclude_owner` excludes (at first, you)"),
      {Parameter::Kind::repeated_option, "--folder", "DIR", "A folder that it may work in. Repeat it to name them all"},
      option("--policy", "FILE", "Its own rules, destinations, limits and quotas, which tighten the host's")};
  return {
      Command("agents create", "Create an agent, and print its token", create_agent,
              "agents create builder --policy builder.toml", settings),
      Command("agents list", "List the named agents", list_agents),
      Command("agents show", "Show an agent's owner, folders and policy", show_agent, "agents show builder", {name}),
      Command("agents set", "Change an agent's owner, folders or policy", set_agent,
              "agents set builder --folder /srv/shop",
              with(settings, {flag("--no-folders", "Take all its folders away"),
                              flag("--no-policy", "Leave it with the host's policy alone")})),
      Command("agents rotate-token", "Print a new token for an agent, and refuse its old one", rotate_agent_token,
              "agents rotate-token builder", {name}),
      Command("agents delete", "Destroy an agent's sandboxes, requests, grants, storage, secrets and keys",
              delete_agent, "agents delete builder --yes",
              {name, flag("--yes", "Go on, although it cannot be undone"),
               flag("--erase", "Erase the payloads of its records too"),
               option("--why", "TEXT", "The reason, for the record")})};
}

}  // namespace interlock::cli
