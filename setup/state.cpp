#include "setup/state.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "adapters/agent_token.h"
#include "approvals/stops/stops.h"
#include "audit/layout.h"
#include "audit/read/snapshot.h"
#include "audit/witness/witnessing.h"
#include "base/os/process.h"
#include "net/unix/rpc_client.h"
#include "review/statistics/activity.h"
#include "rules/load/load.h"
#include "setup/clients.h"

namespace interlock::setup {
namespace {

// Longer than the daemon itself waits for its log.
constexpr timeval kDaemonTimeout = {.tv_sec = 25};

Json state_on_disk(const Home& home) {
  Json state = Json::object({{"version", INTERLOCK_VERSION}});
  if (exists(home.path) && ::access(home.path.c_str(), R_OK) != 0) return state;
  // Loading them would make the home.
  if (is_folder(home.path + "/stopped")) state.set("stopped", approvals::Stops::load(home.path).json());
  Json about = Json::object({{"file", home.policy_file()}});
  if (const auto policy = rules::load_policy_file(home.policy_file(), true)) {
    state.set("mode", (*policy)->watch ? "watch" : "enforce");
    about.set("hash", (*policy)->hash).set("rules", (*policy)->rules.size());
  } else {
    about.set("error", policy.error().message);
  }
  state.set("policy", about);
  if (!exists(audit::database_path(home.path))) return state;
  const Result<audit::Snapshot> log = audit::Snapshot::open(home.path);
  const Result<Json> activity = log ? review::recent_activity(*log) : Failure(log.error());
  if (!activity) return state.set("log_error", activity.error().message);
  for (const auto& [key, value] : activity->members()) state.set(key, value);
  return state.set("witnessing", audit::witness_status(*log, {}).value_or(Json()));
}

std::string_view without_status(const Home& home) {
  if (!net::RpcClient::connect(home.agent_socket())) return errno == EACCES ? "closed" : "absent";
  return ::access(home.path.c_str(), W_OK) == 0 ? "silent" : "closed";
}

int64_t bytes_in(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

Strings hooked_clients() {
  Strings names;
  for (const Client& client : known_clients()) {
    const Result<JsonText> settings = client.host ? load_settings(client.hook_file) : invalid("it has no hooks");
    if (settings && !hooks_in(*settings).empty()) names.push_back(client.name);
  }
  return names;
}

}  // namespace

Result<Json> call_with_timeout(const std::string& socket, std::string_view method, Json params) {
  TRY_SET(net::RpcClient client, net::RpcClient::connect(socket));
  ::setsockopt(client.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &kDaemonTimeout, sizeof(kDaemonTimeout));
  if (socket.ends_with("/agent.sock")) TRY(adapters::present_token(client));
  return client.call(method, std::move(params));
}

Json read_state(const Home& home) {
  const Result<Json> live = call_with_timeout(home.operator_socket(), "status");
  Json state = live ? *live : state_on_disk(home);
  state.set("home", home.path).set("daemon", live ? "running" : without_status(home)).set("hooks", hooked_clients());
  if (!live) state.set("error", live.error().message);
  if (live && state["log_error"].is_null()) {
    state.set("witnessing", call_with_timeout(home.operator_socket(), "log.witnesses").value_or(Json()));
    state.set("notifications", call_with_timeout(home.operator_socket(), "notify.status").value_or(Json::Array()));
  }
  const std::string log = audit::database_path(home.path);
  return state.set("log_bytes", bytes_in(log) + bytes_in(log + "-wal"));
}

std::string start_command(const Home& home) {
  if (home.path == kSystemHome) return "sudo systemctl enable --now interlock";
  if (home.path != resolve_path(environment_variable("HOME") + "/.interlock")) {
    return fmt::format("interlock serve --home {} &", shell_quote(home.path));
  }
  const auto has_unit = [](const char* folder) {
    return exists(sibling_program(fmt::format("../../{}/systemd/user/interlock.service", folder)));
  };
  const bool has_service = is_folder("/run/systemd/system") && (has_unit("lib") || has_unit("share"));
  return has_service ? "systemctl --user enable --now interlock" : "interlock serve &";
}

}  // namespace interlock::setup
