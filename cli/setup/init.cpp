#include <unistd.h>

#include "base/os/process.h"
#include "cli/setup/commands.h"
#include "setup/background.h"
#include "setup/plan.h"
#include "setup/state.h"

namespace interlock::cli {
namespace {

constexpr std::array kHookOptions = {"--wait", "--sandbox", "--host-prompt"};
constexpr std::string_view kNoChange = "There is nothing to change.";

Result<void> check_init_usage(const Invocation& given) {
  if (given.has("--yes") && given.has("--dry-run")) return invalid("--yes cannot go with --dry-run");
  TRY(given.refuse_both("--watch", "--undo"));
  for (const char* option : kHookOptions) {
    if (given.has(option) && (given.has("--undo") || given.has("--no-hooks"))) {
      return invalid("{} is for hooks, and cannot go with --undo or --no-hooks", option);
    }
  }
  if (!environment_variable("HOME").starts_with('/')) return invalid("$HOME must name the folder with your settings");
  if (!is_utf8(given.home.path + environment_variable("HOME"))) return invalid("the paths of both homes must be UTF-8");
  return {};
}

Result<std::vector<setup::Client>> chosen_clients(const Invocation& given) {
  std::vector<setup::Client> clients = setup::known_clients();
  Strings known;
  for (const setup::Client& client : clients) known.push_back(client.name);
  const Strings named = given.texts("AGENT");
  for (const std::string& name : named) {
    if (!includes(known, name)) return invalid("\"{}\" is not known; choose from {}", name, join(known, ", "));
  }
  std::erase_if(clients, [&](const setup::Client& client) {
    return named.empty() ? !client.is_installed : !includes(named, client.name);
  });
  return clients;
}

// The name on PATH outlasts an upgrade, where the file that it leads to may not.
std::string lasting_program() {
  const std::string own = sibling_program("interlock");
  const std::string on_path = find_program("interlock");
  return !on_path.empty() && resolve_path(on_path) == own ? on_path : own;
}

bool can_ask(const Invocation& given) {
  return !given.json && !given.has("--yes") && !given.has("--dry-run") && ::isatty(STDIN_FILENO) == 1 &&
         ::isatty(STDOUT_FILENO) == 1;
}

bool agrees(std::string_view question) {
  fmt::print("{} [y/N] ", question);
  std::fflush(stdout);
  std::string answer;
  for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) answer += lower(c);
  return trim(answer) == "y" || trim(answer) == "yes";
}

setup::PackageSources offered_packages(const Invocation& given) {
  if (given.has("--no-packages") || !setup::is_own_home(given.home)) return {};
  setup::PackageSources sources = setup::find_package_sources();
  if (sources.hosts.empty() || !can_ask(given) || exists(given.home.policy_file())) return sources;
  print_line("Your package managers download from:");
  for (const auto& [host, managers] : sources.hosts) print_line("  {} ({})", host, join(managers, ", "));
  print_line("As package sources these are not asked about, although a stranger may have an account there too.");
  if (!agrees("List them in the policy?")) sources.hosts.clear();
  return sources;
}

Result<setup::Plan> make_plan(const Invocation& given) {
  TRY_SET(const std::vector<setup::Client> clients, chosen_clients(given));
  if (given.has("--undo")) return setup::plan_undo(given.home, clients, !given.has("AGENT"));
  setup::InitOptions wanted{clients, lasting_program(), !given.has("--no-hooks"), given.has("--watch")};
  if (std::ranges::any_of(kHookOptions, [&](const char* option) { return given.has(option); })) {
    Strings words = {"claude"};
    if (given.has("--wait")) words.push_back("--wait=" + given.text("--wait"));
    TRY_SET(hooks::Options options, hooks::Options::parse(words));
    options.sandbox = given.has("--sandbox");
    options.host_prompt = given.has("--host-prompt");
    wanted.options = options;
  }
  wanted.packages = offered_packages(given);
  TRY_SET(setup::Plan plan, setup::plan_init(given.home, wanted));
  if (clients.empty()) plan.notes.emplace_back("No agent was found. Name one to set it up: `interlock init claude`");
  return plan;
}

std::string_view action_of(const setup::Change& change) {
  if (!change.before) return "create";
  return change.after ? "change" : "remove";
}

void print_plan(const setup::Plan& plan) {
  for (const setup::Change& change : plan.changes) {
    print_line("=== {} {}", action_of(change), change.path);
    for (const std::string& line : masked_diff(change)) print_line(line);
    print_line();
  }
  for (const std::string& note : plan.notes) print_line(note + ".");
  std::fflush(stdout);
}

struct Startup {
  Result<setup::Started> started = setup::Started::already;
  Json state;
};

Startup start_daemon(const Invocation& given) {
  const bool is_wanted = !given.has("--undo") && !given.has("--no-start") && setup::is_own_home(given.home);
  Startup startup;
  if (is_wanted) startup.started = setup::ensure_daemon(given.home);
  if (!startup.started) complain(startup.started.error().message);
  startup.state = setup::read_state(given.home);
  return startup;
}

void print_startup(const Startup& startup) {
  if (startup.started.value_or(setup::Started::already) == setup::Started::already) return;
  print_line("The daemon is running, in {} mode. `interlock serve --stop` ends it.", startup.state["mode"]);
}

Strings steps_after(const Invocation& given, const setup::Plan& plan, const Startup& startup) {
  const Json& state = startup.state;
  if (given.has("--undo")) {
    Strings steps = {"Restart any agent that is running. The log stays in " + given.home.path};
    if (state["daemon"] == Json("running")) steps.emplace_back("To end the daemon too: interlock serve --stop");
    return steps;
  }
  const bool has_new_policy = !plan.changes.empty() && plan.changes.front().path == given.home.policy_file();
  const setup::Started started = startup.started.value_or(setup::Started::already);
  const bool has_old_policy = has_new_policy && started == setup::Started::already;
  Strings steps;
  if (state["daemon"] == Json("absent")) {
    steps.push_back("Start the daemon NOW, since a hook without one blocks every call: " +
                    setup::start_command(given.home));
  } else if (has_old_policy && state["policy"]["file"] == Json(given.home.policy_file())) {
    steps.emplace_back("The daemon keeps its old policy until you run: interlock policy reload");
  } else if (has_old_policy) {
    steps.emplace_back("The daemon was started with another policy, which stays in force");
  }
  steps.insert(steps.end(), plan.next_steps.begin(), plan.next_steps.end());
  steps.emplace_back("Restart any agent that is running, and try it all: interlock doctor");
  if (started == setup::Started::in_background) {
    const std::string command = setup::start_command(given.home);
    steps.push_back((command.starts_with("systemctl") ? "Have the daemon start at each login: "
                                                      : "After a reboot, hooks block every call until you run: ") +
                    command);
  }
  if (has_new_policy ? given.has("--watch") : state["mode"] == Json("watch")) {
    steps.emplace_back("After some days' work, see what would have been held: interlock policy summary");
    steps.emplace_back("Then set mode = \"enforce\" in the policy, and run: interlock policy reload");
  }
  return steps;
}

Json plan_view(const setup::Plan& plan) {
  const auto view = [](const setup::Change& change) {
    return Json::object({{"path", change.path}, {"action", action_of(change)}, {"diff", masked_diff(change)}});
  };
  return Json::object({{"changes", json_array(plan.changes, view)}, {"notes", plan.notes}, {"refused", plan.refusals}});
}

void print_done(const Invocation& given, const std::string& backups, const Startup& startup, const Strings& steps) {
  print_line();
  print_line(given.has("--undo") ? "Done." : "Done. `interlock init --undo` takes it back.");
  if (!backups.empty()) print_line("The old files are under " + backups);
  print_startup(startup);
  if (!given.has("--undo"))
    print_line("A hook alone judges calls and confines nothing; `interlock run claude` confines the whole agent.");
  print_line();
  for (size_t i = 0; i < steps.size(); ++i) print_line("{}. {}", i + 1, steps[i]);
}

Result<int> init(const Invocation& given) {
  TRY(check_init_usage(given));
  TRY_SET(const setup::Plan plan, make_plan(given));
  if (!given.json) print_plan(plan);
  for (const std::string& refusal : plan.refusals) complain(refusal + "; this file is left as it is");
  const Exit code = plan.refusals.empty() ? kDone : kNotRight;

  const bool is_empty = plan.changes.empty();
  if (given.has("--dry-run") ||
      !(is_empty || given.has("--yes") || (can_ask(given) && agrees("Make these changes?")))) {
    print_result(given, plan_view(plan).set("done", false), "{}", is_empty ? kNoChange : "Nothing was changed.");
    if (given.has("--dry-run") || can_ask(given)) return code;
    return invalid("there is no terminal to ask on; add --yes to make these changes");
  }
  TRY_SET(const std::string backups, is_empty ? "" : as_unavailable(setup::apply_plan(given.home, plan)));
  const Startup startup = start_daemon(given);
  Json view = plan_view(plan).set("done", !is_empty).set("daemon", startup.state["daemon"]);
  if (is_empty) {
    print_result(given, view, "{}", kNoChange);
    if (!given.json) print_startup(startup);
  } else if (const Strings steps = steps_after(given, plan, startup); given.json) {
    print_json(view.set("backup", backups).set("next", steps));
  } else {
    print_done(given, backups, startup, steps);
  }
  return startup.started ? code : kNotRight;
}

}  // namespace

Commands init_commands() {
  return {
      Command("init", "Put Interlock before your agents and MCP servers, and start the daemon", init,
              "init claude codex --dry-run",
              {operand("AGENT",
                       "Only these: claude, codex, gemini, cursor, copilot, claude-desktop, vscode, vscode-insiders, "
                       "windsurf (else all that are installed)",
                       Parameter::Kind::operands),
               flag("--yes", "Make the changes without asking"), flag("--dry-run", "Only show them"),
               flag("--watch", "Have a new policy only record what it would hold or deny"),
               flag("--no-start", "Start no daemon"), flag("--undo", "Remove what init added, and nothing else"),
               flag("--sandbox", "Have hooks run the agent's shell commands in the sandbox"),
               flag("--host-prompt", "Have hooks put a held call to the agent's own prompt"),
               option("--wait", "SECONDS", "How long a hook waits for a person (15)"),
               flag("--no-hooks", "Add no hook, and put the proxy before those agents' MCP servers instead"),
               flag("--no-packages", "Do not ask package managers where they download from")})};
}

}  // namespace interlock::cli
