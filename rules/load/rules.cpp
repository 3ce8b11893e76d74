#include <cstdlib>
#include <set>

#include "base/crypto/crypto.h"
#include "model/people/roster.h"
#include "rules/load/circumstances.h"
#include "rules/load/stores.h"
#include "rules/load/tables.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxIdBytes = 80;
constexpr int kMaxApprovals = 16;

// An empty list would read as "no condition", and so match everything.
Result<void> each_string(const Node& table, std::string_view key,
                         const std::function<Result<void>(std::string_view)>& add) {
  if (const Node* list = table.find(key); list != nullptr && list->items().empty())
    return list->error(fmt::format("\"{}\" is empty; give it a value, or remove it", key));
  return table.each_string(key, add);
}

Result<void> read_names(const Node& table, std::string_view key, Strings& names) {
  return each_string(table, key, [&](std::string_view text) -> Result<void> {
    if (trim(text).empty()) return invalid("a name in \"{}\" is empty", key);
    names.emplace_back(trim(text));
    return {};
  });
}

Result<void> add_destination(std::string_view text, const Policy& policy, DestinationSet& set) {
  text = trim(text);
  const bool excluding = text.starts_with('!');
  text.remove_prefix(excluding ? 1 : 0);
  std::vector<DestinationPattern>& list = excluding ? set.excluded : set.included;
  if (text == "<trusted>" || text == "<packages>") {
    append(list, text == "<trusted>" ? policy.network.trusted : policy.network.packages);
  } else {
    TRY_SET(list.emplace_back(), DestinationPattern::parse(text));
  }
  set.given = set.given || !excluding;
  return {};
}

Result<const std::vector<Node>*> entries_of(const Node& table, std::string_view key, std::string_view example) {
  static const std::vector<Node> none;
  const Node* found = table.find(key);
  if (found == nullptr) return &none;
  if (found->is_table() && !found->children().empty()) return &found->children();
  return found->error(fmt::format("\"{0}\" must be a table, such as {0} = {1}", key, example));
}

// TOML reads `a.b = "x"` as a table within a table.
Result<void> add_argument(const Node& node, const std::string& name, Rule& rule) {
  if (node.is_table()) {
    for (const Node& child : node.children()) TRY(add_argument(child, name + "." + child.key(), rule));
    return {};
  }
  TRY_SET(const Strings choices, node.strings());
  if (choices.empty()) return node.error("the list of patterns is empty; give it a value, or remove it");
  for (const std::string& choice : choices) {
    if (const auto regex = Regex::compile(choice, Regex::Scope::anywhere); !regex)
      return node.error(regex.error().message);
  }
  const std::string pattern = "(?:" + join(choices, ")|(?:") + ")";
  ArgumentPattern& added = rule.args.emplace_back();
  added.name = name;
  TRY_SET(added.anywhere, Regex::compile(pattern, Regex::Scope::anywhere));
  if (rule.verdict == Verdict::allow) {
    TRY_SET(added.whole, Regex::compile(pattern, Regex::Scope::whole));
  }
  return {};
}

Result<void> read_argument_conditions(const Node& table, Rule& rule) {
  TRY_SET(const auto* patterns, entries_of(table, "args", "{ query = \"(?i)drop table\" }"));
  for (const Node& entry : *patterns) TRY(add_argument(entry, entry.key(), rule));
  for (const std::string_view key : {"over", "under"}) {
    TRY_SET(const auto* bounds, entries_of(table, key, "{ amount = 500 }"));
    for (const Node& entry : *bounds) {
      if (!entry.json().is_number()) return entry.error("a limit must be a number, without quotes");
      rule.bounds.push_back({entry.key(), std::strtod(entry.json().dump().c_str(), nullptr), key == "over"});
    }
  }
  // Most calls hold text that is no SQL at all, which would count as a change.
  if (const Node* sql = table.find("sql"); sql != nullptr && rule.tools.empty())
    return sql->error(R"("sql" needs a "tool" too, which says whose arguments are SQL)");
  if (table.find("sql") != nullptr) TRY(table.read_choice("sql", {"read", "change", "destroy"}, rule.sql.emplace()));
  return {};
}

Result<void> read_part_conditions(const Node& table, const Policy& policy, Rule& rule) {
  TRY(each_string(table, "command", [&](std::string_view text) -> Result<void> {
    TRY_SET(rule.commands.emplace_back(), CommandPattern::parse(text, policy.programs));
    return {};
  }));
  TRY(each_string(table, "does", [&](std::string_view text) -> Result<void> {
    const bool is_excluded = text.starts_with('!');
    text.remove_prefix(is_excluded ? 1 : 0);
    const std::optional<Act> act = codec::named<Act>(lower(text));
    if (!act) return invalid("no program does \"{}\"; the nearest is \"{}\"", text, nearest(text, names_of(Act{})));
    (is_excluded ? rule.does_not : rule.does).push_back(*act);
    return {};
  }));
  TRY(each_string(table, "reads", [&](std::string_view glob) { return rule.reads.add(glob); }));
  TRY(each_string(table, "writes", [&](std::string_view glob) { return rule.writes.add(glob); }));
  TRY(each_string(table, "deletes", [&](std::string_view glob) { return rule.deletes.add(glob); }));
  for (PathSet* paths : {&rule.reads, &rule.writes, &rule.deletes}) paths->widen_policy(policy.extended_files);
  TRY(table.read("sweeps", rule.sweeps));
  TRY(each_string(table, "destination",
                  [&](std::string_view text) { return add_destination(text, policy, rule.destinations); }));
  if (table.find("destination") != nullptr && !rule.destinations.given) {
    TRY(add_destination("*", policy, rule.destinations));  // exclusions alone mean "all but these"
  }
  return {};
}

Result<void> read_request_conditions(const Node& table, Rule& rule) {
  TRY(each_string(table, "method", [&](std::string_view text) { return rule.request.add_method(text); }));
  TRY(each_string(table, "path", [&](std::string_view text) { return rule.request.add_path(text); }));
  TRY(read_names(table, "secret", rule.request.secrets));
  if (rule.request.empty()) return {};
  for (const std::string_view key : {"command", "reads", "writes", "deletes"}) {
    if (const Node* other = table.find(key))
      return other->error(fmt::format(R"("method", "path" and "secret" match HTTP requests, which have no "{}")", key));
  }
  // It would hold every tunnel, since what goes through one is not seen.
  if (rule.request.secrets.empty() && !rule.destinations.given)
    return table.error(R"("method" and "path" match HTTP requests, and need a "destination" or a "secret" too)");
  return {};
}

// "POST https://api.example/a", as the proxy would have it judged.
Result<ToolCall> parse_request(const Node& table) {
  TRY(table.allow_keys({"request", "secret", "agent"}));
  ToolCall call{"default", std::string(kConnectionTool), Json::object(), true};
  std::string line;
  Strings secrets;
  TRY(table.read("request", line));
  TRY(table.read("agent", call.agent));
  TRY(read_names(table, "secret", secrets));
  const size_t space = line.find(' ');
  const Result<Url> url = Url::parse(space == line.npos ? "" : trim(std::string_view(line).substr(space)));
  if (!url) return table.error(R"(write a request as in request = "POST https://api.example/a")");
  call.args.set("to", url->endpoint.text()).set("method", line.substr(0, space)).set("url", url->text());
  call.args.set("secrets", secrets);
  return call;
}

Result<void> read_quorum(const Node& table, Quorum& quorum) {
  Quorum::Need need;
  TRY(table.read("approvals", need.people, 1, kMaxApprovals));
  TRY(each_string(table, "approved_by", [&](std::string_view text) -> Result<void> {
    if (!is_plain_name(lower(trim(text)))) return invalid("a group's name is 1 to 64 letters, digits and \"._@-\"");
    add_once(need.groups, lower(trim(text)));
    return {};
  }));
  if (need != Quorum::Need()) quorum.needs.push_back(need);
  TRY(table.read("exclude_owner", quorum.exclude_owner));
  return table.read("protected_keys", quorum.protected_keys);
}

Result<void> read_readers(const Node& table, Rule& rule) {
  const auto is_flag = [&](std::string_view key) {
    return table.find(key) == nullptr || table.find(key)->json().is_bool();
  };
  if (is_flag("vouches")) {
    TRY(table.read("vouches", rule.vouches));
  } else {
    rule.vouches = true;
    TRY(each_string(table, "vouches", [&](std::string_view text) -> Result<void> {
      constexpr std::string_view kOutput = "output.";
      if (!text.starts_with(kOutput) || text == kOutput)
        return invalid(R"("vouches" is true, or a field of the output, as in vouches = "output.orders.id")");
      rule.vouching_fields.emplace_back(text.substr(kOutput.size()));
      return {};
    }));
  }
  TRY(each_string(table, "readers", [&](std::string_view text) { return rule.readers.add(text); }));
  if (!rule.readers.empty() && rule.scores.data == 0 && rule.scores.untrusted == 0 && !rule.vouches)
    return table.find("readers")->error(R"("readers" says who may see this rule's own data; give it "data" too)");
  if (const Node* audience = table.find("audience")) {
    TRY_SET(const std::string text, audience->string());
    const Result<PlacePattern> place = PlacePattern::parse(trim(text));
    if (!place) return audience->error(place.error().message);
    rule.audience = *place;
  }
  TRY(is_flag("contributes") ? table.read("contributes", rule.contributes) : table.read("contributes", rule.branch));
  rule.contributes = rule.contributes || !rule.branch.empty();
  if (rule.contributes && !rule.audience)
    return table.find("contributes")->error(R"("contributes" needs an "audience", which names the repository)");
  return {};
}

Result<void> read_effects(const Node& table, Rule& rule) {
  TRY(table.read("data", rule.scores.data, 0, 100));
  TRY(table.read("untrusted", rule.scores.untrusted, 0, 100));
  TRY(table.read("egress", rule.scores.egress, 0, 100));
  TRY(table.read("impact", rule.scores.impact, 0, 100));
  if (table.find("verdict") != nullptr) TRY(table.read_choice("verdict", verdict_names(), rule.verdict.emplace()));
  TRY(read_quorum(table, rule.quorum));
  TRY(table.read("grants", rule.grants));
  TRY(table.read("always", rule.always));
  TRY(read_readers(table, rule));
  TRY(table.read("optional_destinations", rule.optional_destinations));
  TRY(read_names(table, "sends_to", rule.sends_to));
  TRY(read_names(table, "acts_on", rule.acts_on));
  TRY(read_names(table, "reads_from", rule.reads_from));
  TRY(read_names(table, "writes_to", rule.writes_to));
  return read_names(table, "fetches", rule.fetches);
}

Result<void> read_examples(const Node& table, Rule& rule) {
  for (const std::string_view key : {"matches", "not_matches"}) {
    for (const Node* item : table.items(key)) {
      const bool is_request = item->is_table() && item->find("request") != nullptr;
      if (item->is_table() && !is_request)
        TRY(item->allow_keys({"tool", "args", "shell", "agent", "principal", "confined"}));
      TRY_SET(ToolCall call, is_request ? parse_request(*item) : parse_call(*item));
      rule.examples.push_back({std::move(call), key == "matches", item->place()});
    }
  }
  return {};
}

Result<void> read_id(const Node& table, Rule& rule) {
  const Node* id = table.find("id");
  if (id == nullptr) return table.error("the rule has no \"id\"; give it a short name, which records will cite");
  TRY_SET(rule.id, id->string());
  if (rule.id.empty() || rule.id.size() > kMaxIdBytes || printable(rule.id) != rule.id) {
    return id->error(fmt::format("\"id\" must be 1 to {} bytes of printable text", kMaxIdBytes));
  }
  return {};
}

Result<Rule> read_rule(const Node& table, const Policy& policy) {
  // clang-format off
  TRY(table.allow_keys({
      "id", "why", "enabled", "matches", "not_matches",
      "agent", "tool", "confined", "args", "over", "under", "sql", "after", "total", "principal",
      "command", "does", "reads", "writes", "deletes", "sweeps", "destination", "method", "path", "secret",
      "data", "untrusted", "egress", "impact", "verdict", "always", "vouches", "readers", "audience", "contributes",
      "approvals", "approved_by", "exclude_owner", "protected_keys", "grants",
      "sends_to", "acts_on", "optional_destinations", "reads_from", "writes_to", "fetches", "stores", "recalls"}));
  // clang-format on
  Rule rule;
  TRY(read_id(table, rule));
  TRY(table.read("why", rule.why));
  TRY(table.read("enabled", rule.enabled));
  TRY(read_effects(table, rule));
  TRY(read_names(table, "agent", rule.agents));
  TRY(read_names(table, "tool", rule.tools));
  if (table.find("confined") != nullptr) TRY(table.read("confined", rule.confined.emplace()));
  TRY(read_argument_conditions(table, rule));
  TRY(read_part_conditions(table, policy, rule));
  TRY(read_request_conditions(table, rule));
  TRY(read_circumstances(table, rule));
  TRY(read_store_uses(table, rule));
  TRY(read_examples(table, rule));
  Json meaning = table.json();
  for (const char* key : {"why", "matches", "not_matches"}) meaning.erase(key);
  rule.digest = to_hex(sha256({meaning.dump()}));
  return rule;
}

}  // namespace

Result<std::vector<Rule>> read_rule_tables(const Node& document, const Policy& policy) {
  std::vector<Rule> rules;
  std::set<std::string> seen;
  for (const Node* table : document.items("rule")) {
    TRY_SET(rules.emplace_back(), read_rule(*table, policy));
    const std::string& id = rules.back().id;
    if (!seen.insert(id).second) return table->find("id")->error(fmt::format("another rule has the id \"{}\"", id));
  }
  return rules;
}

Result<ToolCall> parse_call(const Node& node) {
  ToolCall call{"default", std::string(kShellTool), Json::object()};
  const Node* line = node.is_table() ? node.find("shell") : &node;
  if (node.is_table() && (line == nullptr) == (node.find("tool") == nullptr)) {
    return node.error(R"(a call has either shell = "a line", or tool = "a name" and its args)");
  }
  TRY(node.read("tool", call.tool));
  TRY(node.read("agent", call.agent));
  TRY(node.read("principal", call.principal));
  TRY(node.read("confined", call.confined));
  if (const Node* args = node.find("args")) {
    if (!args->is_table()) return args->error(R"("args" must be a table, such as args = { to = "a@b.example" })");
    call.args = args->json();
  }
  if (line != nullptr) {
    TRY_SET(std::string command, line->string());
    call.args.set("command", std::move(command));
  }
  return call;
}

}  // namespace interlock::rules
