#include "setup/plan.h"

#include "base/json/codec.h"
#include "base/text/diff.h"
#include "rules/secrets/detect.h"
#include "setup/edits.h"

namespace interlock::setup {
namespace {

using Edit = std::function<Result<void>(JsonText& settings, Additions& added)>;

bool has_additions(const Additions& added) { return !added.events.empty() || !added.servers.empty(); }

// What a file was before we first changed it, if nobody has changed it since.
std::optional<std::string> untouched_original(const Json& receipt, const std::string& text) {
  if (receipt["written"] != Json(fingerprint(text)) || receipt["backup"].string().empty()) return {};
  return read_settings(receipt["backup"].string()).value_or(std::nullopt);
}

Result<void> plan_edit(Plan& plan, const std::string& path, const Edit& edit) {
  TRY_SET(const std::optional<std::string> before, read_settings(path));
  Result<JsonText> settings = JsonText::parse(before.value_or(""));
  if (!settings) return invalid("{}: {}", path, settings.error().message);
  const std::string parsed = settings->text();
  Json receipt = plan.receipts[path];
  auto added = codec::read<Additions>(receipt["added"]);
  if (const Result<void> done = edit(*settings, added); !done) return invalid("{}: {}", path, done.error().message);

  std::optional<std::string> after = settings->text() == parsed ? before : settings->text();
  if (after != before && !has_additions(added)) {
    // Editing cannot tell how an empty list was once spaced.
    if (auto original = untouched_original(receipt, before.value_or(""))) after = std::move(original);
    if (receipt["created"].boolean() && trim(settings->text()) == "{}") after.reset();
  }
  if (after != before && before && ::access(path.c_str(), W_OK) != 0) return system_failure("write", path);
  if (after != before) plan.changes.push_back({path, before, after});
  has_additions(added) ? void(plan.receipts.set(path, receipt.set("added", codec::write(added))))
                       : plan.receipts.erase(path);
  return {};
}

bool try_edit(Plan& plan, const std::string& path, const Edit& edit) {
  const Result<void> done = plan_edit(plan, path, edit);
  if (!done) add_once(plan.refusals, done.error().message);
  return done.has_value();
}

hooks::Options options_for(hooks::Host host, const JsonText& settings, const InitOptions& wanted, const Home& home) {
  hooks::Options options = wanted.options.value_or(hooks::Options());
  const std::vector<InstalledHook> present = hooks_in(settings);
  if (!wanted.options && !present.empty()) options = hooks::Options::parse(present.front().words).value_or(options);
  options.host = host;
  // A host that is started from a desktop has not the shell's variables.
  options.home = home.path;
  options.sandbox = options.sandbox && host != hooks::Host::cursor;
  return options;
}

// A call that both a hook and the proxy saw would be judged twice, in two sessions.
Edit proxy_edit(const Client& client, bool has_hook, const InitOptions& wanted, const Home& home) {
  return [&, has_hook](JsonText& settings, Additions& added) {
    return has_hook ? remove_proxies(settings, client.servers, added)
                    : add_proxies(settings, client.servers, wanted.program, home.path, added);
  };
}

// Returns whether the client will have a hook.
bool plan_hook(Plan& plan, const Client& client, hooks::Host host, const InitOptions& wanted, const Home& home) {
  bool has_hook = false;
  const bool is_understood =
      try_edit(plan, client.hook_file, [&](JsonText& settings, Additions& added) -> Result<void> {
        const std::string before = settings.text();
        const hooks::HostConfig hook_config =
            hooks::host_config(options_for(host, settings, wanted, home), wanted.program);
        if (wanted.hooks) TRY(add_hook(settings, hook_config, added));
        has_hook = !hooks_in(settings).empty();
        if (settings.text() != before && !hook_config.next_step.empty())
          plan.next_steps.push_back(hook_config.next_step);
        if (client.server_file != client.hook_file) return {};
        return proxy_edit(client, has_hook, wanted, home)(settings, added);
      });
  if (is_understood && has_hook) {
    plan.notes.push_back(client.title + ": a hook, which also sees the calls to its MCP servers");
    if (host == hooks::Host::cursor && wanted.options && wanted.options->sandbox) {
      plan.notes.emplace_back("Cursor: its commands cannot be sent to the sandbox, and are only judged");
    }
  }
  // A file that we cannot read may hold a hook.
  return has_hook || !is_understood;
}

void note_servers(Plan& plan, const Client& client) {
  const Result<JsonText> settings = load_settings(client.server_file);
  if (!settings) return;
  for (const Node& server : settings->at(client.servers).children) {
    const std::string_view obstacle = obstacle_to_proxy(server);
    plan.notes.push_back(fmt::format("{}: the server \"{}\" {}{}", client.title, server.key,
                                     obstacle.empty() ? "goes through the proxy" : "is not covered, since ", obstacle));
  }
}

void plan_client(Plan& plan, const Client& client, const InitOptions& wanted, const Home& home) {
  const bool has_hook = client.host && plan_hook(plan, client, *client.host, wanted, home);
  if (client.server_file.empty()) {
    if (!has_hook) plan.notes.push_back(client.title + ": not covered; only its hook can be set up");
    return;
  }
  const bool is_concerned = !has_hook || plan.receipts.find(client.server_file) != nullptr;
  if (is_concerned && client.server_file != client.hook_file) {
    if (!try_edit(plan, client.server_file, proxy_edit(client, has_hook, wanted, home))) return;
  }
  if (!has_hook) note_servers(plan, client);
}

std::string first_policy(const InitOptions& wanted) {
  std::string text = wanted.watch
                         ? "# Calls are judged and recorded, and only rules marked `always` stop one.\n"
                           "# `interlock policy summary` shows what would have been held.\n"
                           "# Once that looks right, write \"enforce\" here and run `interlock policy reload`.\n"
                           "mode = \"watch\"\n"
                         : "# Risky calls are held for you, or denied. With \"watch\" they would only be recorded.\n"
                           "# After a change, run `interlock policy reload`.\n"
                           "mode = \"enforce\"\n";
  const PackageSources& packages = wanted.packages;
  if (packages.hosts.empty()) return text;
  text += "\n[network]\n# A sandbox reaches one that has a private address only if `internal` lists it too.\n";
  text += "packages = [\n";
  for (const auto& [host, managers] : packages.hosts)
    text += fmt::format("  \"{}\",  # {}\n", host, join(managers, ", "));
  return text + "]\n";
}

void plan_policy(Plan& plan, const Home& home, const InitOptions& wanted) {
  const PackageSources& packages = wanted.packages;
  for (const std::string& manager : packages.silent) {
    plan.notes.push_back(fmt::format("{} did not say in time where it downloads from", manager));
  }
  const std::string path = home.policy_file();
  if (!is_own_home(home)) return plan.notes.push_back(fmt::format("The policy is up to the owner of {}", home.path));
  if (!exists(path)) {
    plan.changes.push_back({path, {}, first_policy(wanted)});
    plan.receipts.set(path, Json::object());
    return;
  }
  plan.notes.push_back(fmt::format("The policy in {} stays as it is{}", path,
                                   wanted.watch ? ", so --watch changes nothing; its `mode` is yours to set" : ""));
  const std::string text = read_settings(path).value_or(std::nullopt).value_or("");
  Strings missing;
  for (const auto& [host, managers] : packages.hosts) {
    if (!contains(text, host)) missing.push_back(host);
  }
  if (missing.empty()) return;
  plan.notes.push_back("For your package sources, add under [network]: packages = " + Json(missing).dump());
}

void plan_without_policy(Plan& plan, const std::string& path) {
  const std::optional<std::string> text = read_settings(path).value_or(std::nullopt);
  if (text && plan.receipts[path]["written"] == Json(fingerprint(*text))) {
    plan.changes.push_back({path, text, {}});
  } else if (text && plan.receipts.find(path) != nullptr) {
    plan.notes.push_back(fmt::format("The policy in {} stays, since you have edited it", path));
  }
  plan.receipts.erase(path);
}

}  // namespace

bool is_own_home(const Home& home) { return !exists(home.path) || ::access(home.path.c_str(), W_OK) == 0; }

Result<Plan> plan_init(const Home& home, const InitOptions& wanted) {
  Plan plan;
  TRY_SET(plan.receipts, read_receipts(home));
  // First, so that no agent meets its hook before the policy is there.
  plan_policy(plan, home, wanted);
  for (const Client& client : wanted.clients) plan_client(plan, client, wanted, home);
  return plan;
}

Result<Plan> plan_undo(const Home& home, const std::vector<Client>& clients, bool is_whole) {
  Plan plan;
  TRY_SET(const Json receipts, read_receipts(home));
  plan.receipts = receipts;
  // By the receipts, since the variables that led to a file may no longer be set.
  for (const Json::Member& receipt : receipts.members()) {
    const std::string& path = receipt.key;
    const auto owns = [&](const Client& client) { return client.hook_file == path || client.server_file == path; };
    if (receipt.value["added"].is_null() || (!is_whole && std::ranges::none_of(clients, owns))) continue;
    try_edit(plan, path, [](JsonText& settings, Additions& added) -> Result<void> {
      TRY(remove_hook(settings, added));
      // A file may have both, and each removal forgets which servers were ours.
      Additions same = added;
      TRY(remove_proxies(settings, {"servers"}, same));
      return remove_proxies(settings, {"mcpServers"}, added);
    });
  }
  if (is_whole && plan.refusals.empty()) plan_without_policy(plan, home.policy_file());
  return plan;
}

Strings masked_diff(const Change& change) {
  // What is new holds paths of ours, which look random. So only what was there before is masked for looking so.
  const std::string before = change.before.value_or("");
  const std::vector<rules::Secret> known = rules::find_secrets_in_credentials(before);
  Strings lines;
  for (const DiffLine& line : diff_lines(before, change.after.value_or(""))) {
    std::string text;
    for (const char c : without_bom(line.text))
      text += c == '\t' ? "    " : std::string(contains("\r\n", c) ? 0 : 1, c);
    std::vector<rules::Secret> secrets =
        line.op == ' ' ? rules::find_secrets_in_credentials(text) : rules::find_secrets(text);
    for (const rules::Secret& old : known) {
      const std::string_view value = std::string_view(before).substr(old.begin, old.end - old.begin);
      for (size_t at = 0; (at = text.find(value, at)) != text.npos; at += value.size())
        secrets.push_back({at, at + value.size(), old.kind});
    }
    lines.push_back(line.op + rules::mask(text, secrets));
  }
  return lines;
}

}  // namespace interlock::setup
