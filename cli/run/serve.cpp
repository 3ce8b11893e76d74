#include <unistd.h>

#include "base/os/process.h"
#include "base/url/host.h"
#include "cli/run/commands.h"
#include "setup/background.h"

namespace interlock::cli {
namespace {

constexpr int64_t kHeartbeatSeconds = 300;

Result<void> check_console_options(const Invocation& given) {
  if (given.has("--no-console") && (given.has("--listen") || given.has("--public-url"))) {
    return invalid("--no-console cannot go with --listen or --public-url");
  }
  if (given.has("--listen") && !Endpoint::parse(given.text("--listen"))) {
    return invalid("--listen takes HOST:PORT, such as 127.0.0.1:0");
  }
  if (!given.has("--public-url")) return {};
  const Result<Url> url = Url::parse(given.text("--public-url"));
  if (!url || url->target != "/" || (url->scheme != "https" && url->scheme != "http")) {
    return invalid("--public-url takes an address with no path, such as https://interlock.corp.example");
  }
  if (url->scheme == "http" && !url->endpoint.host.is_loopback()) {
    return invalid("--public-url must start with https://, since browsers keep keys only for such pages and loopback");
  }
  return {};
}

Result<int> stop_serving(const Invocation& given) {
  if (given.given.size() > 1) return invalid("--stop goes with no other option but --home");
  TRY_SET(const bool was_running, setup::end_daemon(given.home));
  return print_result(
      given, Json::object({{"stopped", was_running}}), "{}",
      was_running ? "The daemon has stopped. Hooks block every call until one runs again." : "No daemon is running.");
}

Result<int> serve(const Invocation& given) {
  if (given.has("--stop")) return stop_serving(given);
  TRY(check_console_options(given));
  TRY(given.refuse_empty("--policy", "a file"));
  // They travel as JSON, which would turn them into other paths.
  if (!is_utf8(given.home.path) || !is_utf8(given.text("--policy")))
    return invalid("the paths of the home and the policy must be UTF-8");
  TRY_SET(const int64_t heartbeat, given.number("--heartbeat", kHeartbeatSeconds));
  if (heartbeat == 0) return invalid("--heartbeat takes at least 1 second");
  // Under a system daemon, anyone in the group could otherwise shed their agent's policy by leaving out its token.
  const std::string usual = given.has("--agent-group") ? "off" : "on";
  const std::string has_default = lower(given.text("--default-agent", usual));
  if (has_default != "on" && has_default != "off") return invalid("--default-agent takes on or off");
  const std::string format = lower(given.text("--log-format", "text"));
  if (format != "text" && format != "json") return invalid("--log-format takes text or json");
  if (given.has("--metrics") && !Endpoint::parse(given.text("--metrics")))
    return invalid("--metrics takes HOST:PORT, such as 127.0.0.1:9464");
  const std::string options = Json::object({{"home", given.home.path},
                                            {"policy", given.text("--policy")},
                                            {"heartbeat", heartbeat},
                                            {"json_log", format == "json"},
                                            {"metrics", given.text("--metrics")},
                                            {"default_agent", has_default == "on"},
                                            {"console", !given.has("--no-console")},
                                            {"listen", given.text("--listen")},
                                            {"public_url", given.text("--public-url")},
                                            {"operator_group", given.text("--operator-group")},
                                            {"agent_group", given.text("--agent-group")}})
                                  .dump();
  TRY(setup::make_way(given.home));
  const std::string daemon = sibling_program("interlockd");
  ::execl(daemon.c_str(), daemon.c_str(), options.c_str(), nullptr);
  return system_failure("start", daemon);
}

}  // namespace

Commands serve_commands() {
  return {Command(
      "serve", "Run the daemon in the foreground, until SIGTERM", serve, "serve --policy policy.toml",
      {option("--policy", "FILE", "The policy (else policy.toml in the home, else the default pack alone)"),
       option("--listen", "HOST:PORT", "The console's address (else a steady port on loopback). Port 0 picks one"),
       option("--public-url", "URL", "Where browsers reach the console, if that is through a TLS proxy"),
       flag("--no-console", "Serve no console"),
       option("--metrics", "HOST:PORT", "Serve /metrics and /healthz there, to anyone who can connect"),
       option("--log-format", "text|json", "Of what the daemon writes to stderr (text)"),
       option("--heartbeat", "SECONDS", "How often a heartbeat is recorded (300)"),
       option("--operator-group", "GROUP", "Let this group's users answer and review, once they are enrolled"),
       option("--default-agent", "on|off", "Whether to serve calls without a token (on, but off with --agent-group)"),
       option("--agent-group", "GROUP", "As root: let this group's users connect, each with their own rights"),
       flag("--stop", "End the daemon that is running, and start none")})};
}

}  // namespace interlock::cli
