#include "rules/load/agent_policy.h"

#include "rules/load/tables.h"

namespace interlock::rules {
namespace {

using KeyNames = std::vector<std::string_view>;

constexpr int kMaxQuotaOfSandboxes = 4096;
constexpr int kMaxQuotaOfRequests = 1'000'000;

Result<void> refuse_keys(const Node& table, const KeyNames& keys, std::string_view advice = "") {
  for (const std::string_view key : keys) {
    if (const Node* node = table.find(key)) {
      return node->error(
          fmt::format("\"{}\" is for the host's policy alone, since an agent's can only tighten{}", key, advice));
    }
  }
  return {};
}

Result<void> check_agent_keys(const Node& document) {
  TRY(refuse_keys(document,
                  {"extends", "program", "retention", "sandbox", "storage", "undo", "notify", "witness", "region"}));
  TRY(document.allow_keys(
      {"version", "mode", "unmatched", "thresholds", "approvals", "network", "limits", "quotas", "rule"}));
  TRY(check_version(document));
  const Node* mode = document.find("mode");
  if (mode != nullptr && lower(trim(mode->json().string())) == "watch")
    return mode->error(R"(mode = "watch" is for the host's policy alone, since an agent's can only tighten)");
  const Node* network = document.find("network");
  if (network == nullptr) return {};
  TRY(refuse_keys(*network, {"trusted", "packages", "internal", "routes", "proxy", "hold_seconds", "host_ports"},
                  "; `destinations` lists all that this agent may reach"));
  return network->allow_keys({"mode", "destinations"});
}

Result<void> read_own_network(const Node& table, Network& network) {
  Network::Mode mode = Network::Mode::open;
  TRY(table.read_choice("mode", {"public", "allowlist", "none"}, mode));
  network.mode = std::max(network.mode, mode);
  if (table.find("destinations") != nullptr) TRY(read_patterns(table, "destinations", network.destinations.emplace()));
  return {};
}

Result<void> read_own_quotas(const Node& table, Quotas& quotas) {
  TRY(table.allow_keys({"sandboxes", "requests"}));
  TRY(table.read("sandboxes", quotas.sandboxes, 1, kMaxQuotaOfSandboxes));
  return table.read("requests", quotas.requests, 1, kMaxQuotaOfRequests);
}

// Only what is named here is taken from the agent, so a setting that is added later cannot loosen by being forgotten.
void take_stricter(const Policy& wanted, Policy& policy) {
  policy.watch = policy.watch && wanted.watch;
  policy.unmatched = std::max(policy.unmatched, wanted.unmatched);
  if (wanted.deny_at) policy.deny_at = std::min(policy.deny_at.value_or(*wanted.deny_at), *wanted.deny_at);
  policy.denied_seconds = std::max(policy.denied_seconds, wanted.denied_seconds);
  for (const auto number :
       {&Policy::ask_at, &Policy::expire_seconds, &Policy::max_pending, &Policy::max_pending_per_session}) {
    policy.*number = std::min(policy.*number, wanted.*number);
  }
  for (const auto limit : {&Limits::seconds, &Limits::terminal_seconds, &Limits::cpu_seconds, &Limits::cpu_percent,
                           &Limits::memory_mb, &Limits::processes, &Limits::scratch_mb, &Limits::output_kb}) {
    // 0 is no limit.
    int& own = policy.limits.*limit;
    if (const int asked = wanted.limits.*limit; asked != 0 && (own == 0 || asked < own)) own = asked;
  }
}

Result<std::vector<Rule>> read_own_rules(const Node& document, const Policy& host) {
  const std::vector<const Node*> tables = document.items("rule");
  // These say what a tool's arguments mean, and so what can be vouched for.
  const KeyNames meanings = {"vouches", "sends_to", "acts_on",  "optional_destinations", "reads_from", "writes_to",
                             "fetches", "readers",  "audience", "contributes",           "stores",     "recalls"};
  for (const Node* table : tables) TRY(refuse_keys(*table, meanings));
  TRY_SET(std::vector<Rule> rules, read_rule_tables(document, host));
  for (size_t i = 0; i < rules.size(); ++i) {
    if (contains(rules[i].id, ':'))
      return tables[i]->find("id")->error("an agent's policy cannot replace a rule; use an id without a colon");
    rules[i].id.insert(0, kAgentRulePrefix);
  }
  std::erase_if(rules, [](const Rule& rule) { return !rule.enabled; });
  return rules;
}

RuleSet followed_by(std::vector<Rule> rules, const std::vector<Rule>& more) {
  append(rules, more);
  return RuleSet(std::move(rules));
}

// The host's rules give their scores here, for the agent's thresholds to weigh. Their verdicts are the other layer's
// to give, and must not count as covering a call that the agent's own `unmatched` would stop.
Policy own_layer(Policy layer, Verdict unmatched, const std::vector<Rule>& own) {
  std::vector<Rule> rules(layer.rules.begin(), layer.rules.end());
  for (Rule& rule : rules) {
    rule.verdict.reset();
    rule.examples.clear();
  }
  layer.rules = followed_by(std::move(rules), own);
  layer.unmatched = unmatched;
  return layer;
}

}  // namespace

std::string tightened_hash(const Policy& host, std::string_view text) {
  return text.empty() ? host.hash : to_hex(sha256({"interlock agent policy v1\n", host.hash, "\n", text}));
}

Result<std::shared_ptr<const Policy>> tighten(std::shared_ptr<const Policy> host, std::string_view text,
                                              std::string_view file) {
  if (text.empty()) return host;
  if (text.size() > kMaxAgentPolicyBytes) return invalid("{} is over {} KiB", file, kMaxAgentPolicyBytes >> 10);
  TRY_SET(const Node document, Node::parse(text, file));
  TRY(check_agent_keys(document));
  Policy policy = *host;
  policy.source = {};
  policy.hash = tightened_hash(*host, text);
  policy.file_rules_hash = to_hex(sha256({host->file_rules_hash, text}));

  Policy wanted = policy;
  wanted.unmatched = Verdict::allow;
  TRY(read_tightenable_settings(document, wanted));
  take_stricter(wanted, policy);
  if (const Node* table = document.find("network")) TRY(read_own_network(*table, policy.network));
  if (const Node* table = document.find("quotas")) TRY(read_own_quotas(*table, policy.quotas));
  TRY_SET(const std::vector<Rule> rules, read_own_rules(document, *host));

  if (host->watch && !policy.watch) {
    auto enforced = std::make_shared<Policy>(*host);
    enforced->watch = false;
    host = std::move(enforced);
  }
  const auto own = std::make_shared<const Policy>(own_layer(policy, wanted.unmatched, rules));
  policy.layers = {std::move(host), own};
  policy.rules = followed_by({policy.rules.begin(), policy.rules.end()}, rules);
  return std::make_shared<const Policy>(std::move(policy));
}

}  // namespace interlock::rules
