#include <unistd.h>

#include "base/os/user.h"
#include "base/text/path.h"
#include "rules/load/tables.h"

namespace interlock::rules {
namespace {

constexpr int kWeekSeconds = 7 * 24 * 3600;
constexpr int kMaxMegabytes = 1 << 22;

Result<void> read_routes(const Node& routes, Network& network) {
  const auto wrong = [](const Node& node) {
    return node.error(R"(a route leads from a name and port to an address and port: "a.example:80" = "10.0.0.5:8080")");
  };
  if (!routes.is_table()) return wrong(routes);
  for (const Node& route : routes.children()) {
    const Result<Endpoint> from = Endpoint::parse(route.key());
    const Result<Endpoint> to = Endpoint::parse(route.json().string());
    if (!from || !to || !to->host.address() || to->port == 0) return wrong(route);
    network.routes.emplace(from->text(), *to);
  }
  return {};
}

Result<void> read_host_ports(const Node& ports, Network& network) {
  const Json list = ports.json();
  const auto is_port = [](const Json& port) { return port.integer() > 0 && port.integer() <= UINT16_MAX; };
  if (!list.is_array() || !std::ranges::all_of(list.items(), is_port))
    return ports.error(R"(write "host_ports" as a list of numbers from 1 to 65535, such as [5432])");
  network.host_ports = codec::read<std::vector<uint16_t>>(list);
  return {};
}

Result<void> read_network(const Node& table, Network& network) {
  TRY(table.allow_keys({"mode", "trusted", "packages", "internal", "routes", "proxy", "hold_seconds", "host_ports"}));
  TRY(table.read_choice("mode", {"public", "allowlist", "none"}, network.mode));
  TRY(read_patterns(table, "trusted", network.trusted));
  TRY(read_patterns(table, "packages", network.packages));
  TRY(read_patterns(table, "internal", network.internal));
  if (const Node* routes = table.find("routes")) TRY(read_routes(*routes, network));
  if (const Node* ports = table.find("host_ports")) TRY(read_host_ports(*ports, network));
  if (const Node* proxy = table.find("proxy")) {
    TRY_SET(network.proxy, proxy->string());
    const Result<Url> url = Url::parse(contains(*network.proxy, "://") ? *network.proxy : "http://" + *network.proxy);
    if (!network.proxy->empty() && (!url || url->scheme != "http" || url->target != "/")) {
      return proxy->error(
          R"(write "proxy" as "http://HOST:PORT"; if it needs a password, set https_proxy for the daemon)");
    }
  }
  return table.read("hold_seconds", network.hold_seconds, 0, 3600);
}

Result<void> read_thresholds(const Node& table, Policy& policy) {
  TRY(table.allow_keys({"ask", "deny"}));
  TRY(table.read("ask", policy.ask_at, 0, 101));
  if (table.find("deny") != nullptr) TRY(table.read("deny", policy.deny_at.emplace(), 0, 101));
  return {};
}

Result<void> read_approvals(const Node& table, Policy& policy) {
  TRY(table.allow_keys({"expire_seconds", "denied_seconds", "max_pending", "max_pending_per_session"}));
  TRY(table.read("max_pending", policy.max_pending, 1, 100'000));
  TRY(table.read("max_pending_per_session", policy.max_pending_per_session, 1, 100'000));
  TRY(table.read("expire_seconds", policy.expire_seconds, 1, kWeekSeconds));
  return table.read("denied_seconds", policy.denied_seconds, 0, kWeekSeconds);
}

Result<void> read_retention(const Node& table, Policy& policy) {
  TRY(table.allow_keys({"payload_days"}));
  return table.read("payload_days", policy.payload_days, 1, 36'500);
}

Result<void> read_limits(const Node& table, Limits& limits) {
  TRY(table.allow_keys({"seconds", "terminal_seconds", "cpu_seconds", "cpu_percent", "memory_mb", "processes",
                        "scratch_mb", "cache_mb", "output_kb"}));
  TRY(table.read("seconds", limits.seconds, 1, kWeekSeconds));
  // Whoever sets a limit expects it to hold everywhere, until they say otherwise.
  if (table.find("seconds") != nullptr) limits.terminal_seconds = limits.seconds;
  TRY(table.read("terminal_seconds", limits.terminal_seconds, 1, kWeekSeconds));
  TRY(table.read("cpu_seconds", limits.cpu_seconds, 0, kWeekSeconds));
  TRY(table.read("cpu_percent", limits.cpu_percent, 0, 100'000));
  TRY(table.read("memory_mb", limits.memory_mb, 64, kMaxMegabytes));
  TRY(table.read("processes", limits.processes, 4, 32768));
  TRY(table.read("scratch_mb", limits.scratch_mb, 1, kMaxMegabytes));
  TRY(table.read("cache_mb", limits.cache_mb, 0, kMaxMegabytes));
  return table.read("output_kb", limits.output_kb, 1, 16 << 10);
}

// Absolute ones, where "~" is the home of the user who reads the policy.
Result<void> read_folders(const Node& table, std::string_view key, Strings& folders) {
  TRY(table.read(key, folders));
  for (std::string& folder : folders) {
    if (folder == "~" || folder.starts_with("~/")) folder.replace(0, 1, User::of(::geteuid()).home);
    if (!folder.starts_with('/') || contains(folder, '\0'))
      return table.find(key)->error("a folder must start with / or ~/");
    folder = normal_path(folder);
  }
  return {};
}

Result<void> read_paths(const Node& table, std::string_view key, PathSet& paths) {
  Strings globs;
  TRY(table.read(key, globs));
  for (const std::string& glob : globs) {
    if (const Result<void> added = paths.add(glob); !added) return table.find(key)->error(added.error().message);
  }
  return {};
}

Result<void> read_environment(const Node& table, std::map<std::string, std::string>& variables) {
  if (!table.is_table()) return table.error(R"("environment" must be a table, such as environment = { CI = "1" })");
  for (const Node& entry : table.children()) {
    TRY_SET(std::string value, entry.string());
    if (entry.key().empty() || !std::ranges::all_of(entry.key(), is_word_character) || contains(value, '\0')) {
      return entry.error("a variable's name is letters, digits and underscores, and its value holds no NUL");
    }
    variables[entry.key()] = std::move(value);
  }
  return {};
}

Result<void> read_sandbox(const Node& table, Policy& policy) {
  TRY(table.allow_keys({"runsc", "platform", "minimum_isolation", "image", "folders", "environment", "hidden",
                        "read_only", "workspaces", "max", "pool", "idle_seconds"}));
  SandboxSettings& sandbox = policy.sandbox;
  const std::vector<std::string_view> platforms = {"systrap", "ptrace", "kvm"};
  size_t platform = 0;
  TRY(table.read_choice("platform", platforms, platform));
  sandbox.platform = platforms[platform];
  TRY(table.read("runsc", sandbox.runsc));
  if (contains(sandbox.runsc, '/') && !sandbox.runsc.starts_with('/')) {
    return table.find("runsc")->error(R"("runsc" is a name on PATH or an absolute path)");
  }
  TRY(table.read_choice("minimum_isolation", isolation_names(), sandbox.minimum));
  TRY(table.read("image", sandbox.image));
  TRY(read_folders(table, "folders", sandbox.folders));
  if (const Node* variables = table.find("environment")) TRY(read_environment(*variables, sandbox.environment));
  TRY(read_paths(table, "hidden", policy.hidden));
  TRY(read_paths(table, "read_only", policy.read_only));
  TRY(read_folders(table, "workspaces", policy.workspaces));
  TRY(table.read("max", sandbox.max, 1, 4096));
  TRY(table.read("pool", sandbox.pool, 0, 64));
  return table.read("idle_seconds", sandbox.idle_seconds, 1, kWeekSeconds);
}

Result<void> read_undo(const Node& table, UndoSettings& undo) {
  TRY(table.allow_keys({"days", "size_mb", "leave_out"}));
  TRY(table.read("days", undo.days, 1, 365));
  TRY(table.read("size_mb", undo.size_mb, 1, kMaxMegabytes));
  return table.read("leave_out", undo.leave_out);
}

Result<void> read_storage(const Node& table, StorageSettings& storage) {
  constexpr int kLeastMegabytes = 16;
  TRY(table.allow_keys({"plaintext", "size_mb", "agents"}));
  TRY(table.read("plaintext", storage.plaintext));
  TRY(table.read("size_mb", storage.size_mb, kLeastMegabytes, kMaxMegabytes));
  const Node* agents = table.find("agents");
  if (agents == nullptr) return {};
  if (!agents->is_table()) return agents->error(R"("agents" gives sizes by name, such as agents = { builder = 8192 })");
  for (const Node& agent : agents->children()) {
    const auto [size, is_new] = storage.agents.emplace(lower(agent.key()), 0);
    if (!is_new) return agent.error("this agent has a size already, under a name that differs only in case");
    TRY(agents->read(agent.key(), size->second, kLeastMegabytes, kMaxMegabytes));
  }
  return {};
}

}  // namespace

Result<void> check_version(const Node& document) {
  if (const Node* version = document.find("version"); version != nullptr && version->json() != Json(1))
    return version->error("this Interlock reads policies of version = 1 only");
  return {};
}

Result<void> read_patterns(const Node& table, std::string_view key, std::vector<DestinationPattern>& patterns) {
  return table.each_string(key, [&](std::string_view text) -> Result<void> {
    text = trim(text);
    // Where a name may lead is the same for all its ports.
    const bool any_port = key == "internal" && Host::parse(text.substr(text.starts_with("*.") ? 2 : 0));
    TRY_SET(patterns.emplace_back(), DestinationPattern::parse(fmt::format("{}{}", text, any_port ? ":*" : "")));
    return {};
  });
}

Result<void> read_tightenable_settings(const Node& document, Policy& policy) {
  TRY(document.read_choice("mode", {"enforce", "watch"}, policy.watch));
  TRY(document.read_choice("unmatched", verdict_names(), policy.unmatched));
  if (const Node* table = document.find("thresholds")) TRY(read_thresholds(*table, policy));
  if (const Node* table = document.find("approvals")) TRY(read_approvals(*table, policy));
  if (const Node* table = document.find("limits")) TRY(read_limits(*table, policy.limits));
  return {};
}

Result<void> read_settings(const Node& document, Policy& policy) {
  TRY(read_tightenable_settings(document, policy));
  if (const Node* table = document.find("retention")) TRY(read_retention(*table, policy));
  if (const Node* table = document.find("network")) TRY(read_network(*table, policy.network));
  if (const Node* table = document.find("sandbox")) TRY(read_sandbox(*table, policy));
  if (const Node* table = document.find("storage")) TRY(read_storage(*table, policy.storage));
  if (const Node* table = document.find("undo")) TRY(read_undo(*table, policy.undo));
  return {};
}

}  // namespace interlock::rules
