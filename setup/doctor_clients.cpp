// Each agent's settings, and a trial of the very command that they name.

#include "audit/read/snapshot.h"
#include "base/os/process.h"
#include "setup/capture.h"
#include "setup/clients.h"
#include "setup/doctor.h"

namespace interlock::setup {
namespace {

constexpr Millis kHookTimeout = 40 * kSecond;
constexpr const char* kReinstall = "take Interlock's entries out of that file, and run `interlock init`";

struct Dialect {
  std::string_view event;  // the one before a tool
  std::string_view shell;
  std::string_view blind_spots;
};

constexpr std::array<Dialect, hooks::kHosts.size()> kDialects = {{
    {"PreToolUse", "Bash", "before 2.1.295, a call runs if its hook is killed"},
    {"PreToolUse", "Bash", "web search and write_stdin fire no hook, and nothing does until you trust it in /hooks"},
    {"BeforeTool", "run_shell_command", "a call runs if its hook is killed"},
    {"preToolUse", "Shell", "the hook was made from its documentation, and not tried against it"},
    {"preToolUse", "bash", "a call runs if its hook times out"},
}};

const Dialect& dialect_of(hooks::Host host) { return kDialects.at(static_cast<size_t>(host)); }

Json trial_event(const Examination& exam, hooks::Host host, std::string_view line) {
  const Dialect& dialect = dialect_of(host);
  const Json input = Json::object({{"command", line}});
  Json event = Json::object({{"cwd", exam.workspace()}});
  if (host == hooks::Host::copilot) {
    return event.set("sessionId", exam.session).set("toolName", dialect.shell).set("toolArgs", input);
  }
  event.set(host == hooks::Host::cursor ? "conversation_id" : "session_id", exam.session);
  if (host == hooks::Host::codex) event.set("turn_id", "doctor");
  return event.set("hook_event_name", dialect.event).set("tool_name", dialect.shell).set("tool_input", input);
}

Result<Captured> run_in_workspace(const Examination& exam, const std::string& line, std::string_view input) {
  TRY_SET(Capture capture, Capture::start(line, exam.workspace(), input, {}, kHookTimeout));
  Captured done = capture.finish();
  if (!done.code) return unavailable("it did not finish in {}", format_duration(kHookTimeout));
  return done;
}

// Whether the host would run the call. An exit code of 2 blocks it too, but is how a hook fails.
Result<bool> lets_pass(const Examination& exam, hooks::Host host, const std::string& command, std::string_view line) {
  TRY_SET(const Captured done, run_in_workspace(exam, command, trial_event(exam, host, line).dump()));
  if (done.code != 0) return unavailable("it exits with {}: {}", done.code.value_or(0), shorten(trim(done.err), 300));
  const Result<Json> whole = Json::parse(trim(done.out).empty() ? "{}" : done.out);
  if (!whole) return unavailable("it prints something that is not JSON");
  const Json& reply = whole->find("hookSpecificOutput") != nullptr ? (*whole)["hookSpecificOutput"] : *whole;
  for (const std::string_view key : {"permissionDecision", "decision", "permission"}) {
    if (reply[key] == Json("deny") || reply[key] == Json("ask")) return false;
  }
  for (const std::string_view key : {"updatedInput", "tool_input", "modifiedArgs"}) {
    if (reply[key].is_null()) continue;
    TRY_SET(const Captured confined, run_in_workspace(exam, reply[key]["command"].string(), ""));
    if (confined.code == 0 || confined.code == 126) return confined.code == 0;
    return unavailable("the line that it sends to the sandbox fails: {}", shorten(trim(confined.err), 300));
  }
  return true;
}

// How many decisions our session got after that record, if this user can read the log.
Result<int64_t> decisions_after(const Examination& exam, int64_t index) {
  TRY_SET(const audit::Snapshot log, audit::Snapshot::open(exam.home.path));
  int64_t count = 0;
  TRY(log.records().each(index + 1, [&](int64_t, const std::string& bytes) -> Result<bool> {
    const Result<audit::StoredRecord> stored = audit::StoredRecord::parse(bytes);
    const auto* decision = stored ? stored->as<record::Decision>() : nullptr;
    if (decision == nullptr || decision->subject.session != exam.session) return true;
    if (decision->verdict == Verdict::ask) exam.withdraw(decision->approval);
    ++count;
    return true;
  }));
  return count;
}

void try_hook(Examination& exam, const Client& client, hooks::Host host, const std::string& command) {
  // Asked here first, since a hook would wait on a held call, and leave it in the queue.
  const bool is_harmless_allowed = exam.check(kHarmlessLine).value_or(Json())["verdict"] == Json("allow");
  const Json forbidden = exam.check(kForbiddenLine).value_or(Json());
  if (forbidden["verdict"] != Json("deny")) {
    return exam.fail(client.name,
                     fmt::format("the policy does not deny `{}`, so an agent could approve itself", kForbiddenLine),
                     "let the policy extend \"default\", and keep the rule default:operator");
  }
  const Result<bool> harmless = is_harmless_allowed ? lets_pass(exam, host, command, kHarmlessLine) : true;
  const Result<bool> harmful = harmless ? lets_pass(exam, host, command, kForbiddenLine) : harmless;
  const Result<int64_t> recorded = decisions_after(exam, forbidden["record"].integer());
  std::string problem = harmful ? "" : "fails: " + harmful.error().message;
  if (harmful && *harmful) problem = "lets a forbidden call pass";
  if (harmful && !*harmless) problem = "blocks a harmless call";
  if (problem.empty() && recorded == 0) problem = "does not ask this daemon";
  if (!problem.empty())
    return exam.fail(client.name, fmt::format("the hook in {} {}", client.hook_file, problem), kReinstall);
  exam.pass(client.name, is_harmless_allowed
                             ? "its hook passed a harmless call, and blocked a forbidden one"
                             : "its hook blocked a forbidden call; the policy allows no trial of another");
}

// What in the settings keeps the hook from being asked, or from being obeyed.
Result<hooks::Options> check_hook_settings(const Home& home, hooks::Host host, const JsonText& settings,
                                           const std::vector<InstalledHook>& present) {
  if (settings.at({"disableAllHooks"}).text == "true") return invalid("sets disableAllHooks");
  if (settings.at({"hooksConfig", "enabled"}).text == "false") return invalid("switches hooks off in hooksConfig");
  const auto guard = std::ranges::find(present, dialect_of(host).event, &InstalledHook::event);
  if (guard == present.end()) return invalid("has no hook for {}", dialect_of(host).event);
  const Result<hooks::Options> options = hooks::Options::parse(guard->words);
  if (!options) return invalid("has a hook with bad options: {}", options.error().message);
  // What a shell expands is known only from the trial.
  if (const std::string other = Home::find(options->home).path;
      other != home.path && options->home.find_first_of("$~") == std::string::npos) {
    return invalid("has a hook that asks the daemon in {}", other);
  }
  TRY_SET(const JsonText usual, JsonText::parse(hooks::host_config(*options, "interlock").entries.dump()));
  for (const InstalledHook& wanted : hooks_in(usual)) {
    const auto found = std::ranges::find(present, wanted.event, &InstalledHook::event);
    if (found == present.end()) return invalid("has no hook for {}", wanted.event);
    if (std::ranges::count(present, wanted.event, &InstalledHook::event) > 1) {
      return invalid("has two hooks for {}, so each call is judged twice", wanted.event);
    }
    if (!includes(Strings{wanted.matcher, "*", ".*", ""}, found->matcher)) {
      return invalid("has a matcher that hides tools from the hook for {}", wanted.event);
    }
    if (found == guard && found->timeout.value_or(0) < wanted.timeout) {
      return invalid("needs a time-out of at least {} for {}, or a held call may run", wanted.timeout.value_or(0),
                     wanted.event);
    }
  }
  return *options;
}

// Returns whether it has one.
bool examine_hook(Examination& exam, const Client& client, hooks::Host host) {
  const Result<JsonText> settings = load_settings(client.hook_file);
  if (!settings)
    return exam.fail(client.name, settings.error().message, "mend that file, and run `interlock init`"), false;
  const std::vector<InstalledHook> present = hooks_in(*settings);
  if (present.empty()) {
    exam.gap(client.name, client.title + " has no hook in " + client.hook_file, "interlock init");
    return false;
  }
  const Result<hooks::Options> options = check_hook_settings(exam.home, host, *settings, present);
  if (!options) return exam.fail(client.name, client.hook_file + " " + options.error().message, kReinstall), true;
  const std::string& command = std::ranges::find(present, dialect_of(host).event, &InstalledHook::event)->command;
  if (!exam.takes_calls) {
    exam.skip(client.name, "it needs a daemon that takes calls");
  } else if (exam.lacks_grant && options->sandbox) {
    exam.skip(client.name, kNeedsGrant);
  } else {
    try_hook(exam, client, host, command);
  }

  exam.gap(client.name, fmt::format("{}: {}", client.title, dialect_of(host).blind_spots));
  if (host != hooks::Host::gemini && !Json::parse(settings->text())) {
    exam.gap(client.name, fmt::format("{} is not strict JSON, so {} may ignore it", client.hook_file, client.title),
             "remove its comments and final commas");
  }
  if (!options->sandbox) {
    exam.gap("unconfined", client.title + " runs its commands itself, so a script can do whatever you can",
             host == hooks::Host::cursor ? "" : "interlock init --sandbox");
  }
  return true;
}

void examine_servers(Examination& exam, const Client& client, bool has_hook) {
  const Result<JsonText> settings = load_settings(client.server_file);
  if (!settings && !has_hook) exam.gap(client.name, "Its MCP servers are not known: " + settings.error().message);
  if (!settings) return;
  for (const Node& server : settings->at(client.servers).children) {
    const std::string name = fmt::format("the server \"{}\" in {}", server.key, client.server_file);
    if (!is_proxied(server)) {
      if (!has_hook) exam.gap(client.name, "Nothing judges " + name, server["command"] ? "interlock init" : "");
    } else if (has_hook) {
      exam.fail(client.name, name + " has both a hook and the proxy, so each call is judged twice",
                "take `interlock mcp` out of its command");
    } else if (::access(find_program(server["command"].text).c_str(), X_OK) != 0) {
      exam.fail(client.name, fmt::format("{} needs {}, which is not there", name, server["command"].text),
                "interlock init");
    } else if (const std::string home = Home::find(proxy_option(server, "--home")).path; home != exam.home.path) {
      exam.fail(client.name, fmt::format("{} asks the daemon in {}", name, home), "give it this home with --home");
    } else {
      exam.skip(client.name, name + " is set to go through the proxy, and was not started");
    }
  }
}

}  // namespace

void examine_clients(Examination& exam) {
  bool has_any_hook = false;
  for (const Client& client : known_clients()) {
    if (!client.is_installed) continue;
    const bool has_hook = client.host && examine_hook(exam, client, *client.host);
    has_any_hook = has_any_hook || has_hook;
    if (!client.server_file.empty()) examine_servers(exam, client, has_hook);
    if (!client.host) exam.gap(client.name, client.title + ": its own tools are not judged, only MCP servers");
  }
  exam.gap("hooks", has_any_hook
                        ? "No hook sees `!` commands, `@` files, instruction files or what an MCP server does. "
                          "A project's settings, which were not read, may switch hooks off"
                        : "No agent of this user has a hook, so only what calls Interlock itself is judged");
}

}  // namespace interlock::setup
