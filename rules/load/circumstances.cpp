#include "rules/load/circumstances.h"

namespace interlock::rules {
namespace {

Result<void> read_window(const Node& table, Window& window) {
  return table.read_choice("per", {"session", "minute", "hour", "day"}, window);
}

Result<void> read_argument_name(const Node& table, std::string_view key, std::string& name) {
  TRY(table.read(key, name));
  name = std::string(trim(name));
  if (const Node* given = table.find(key); given != nullptr && name.empty())
    return given->error(fmt::format("\"{}\" must name an argument", key));
  return {};
}

Result<void> read_quota(const Node& table, Quota& quota) {
  TRY(table.allow_keys({"calls", "per"}));
  if (table.find("calls") == nullptr || table.find("per") == nullptr)
    return table.error(R"("after" needs both keys, as in after = { calls = 20, per = "minute" })");
  TRY(table.read("calls", quota.calls, 1, 1'000'000));
  return read_window(table, quota.per);
}

Result<void> read_total(const Node& table, Total& total) {
  TRY(table.allow_keys({"of", "by", "per", "over"}));
  const Node* over = table.find("over");
  if (table.find("of") == nullptr || table.find("per") == nullptr || over == nullptr)
    return table.error(R"("total" needs three keys, as in total = { of = "amount", per = "day", over = 200 })");
  const std::optional<Amount> limit = Amount::parse(over->json().dump());
  if (!limit) return over->error("a total's limit must be a number from 0 to below 1e30, without quotes");
  total.over = *limit;
  TRY(read_argument_name(table, "of", total.of));
  TRY(read_argument_name(table, "by", total.by));
  return read_window(table, total.per);
}

Result<void> read_principal_tests(const Node& table, std::vector<PrincipalTest>& tests) {
  if (!table.is_table() || table.children().empty())
    return table.error(R"("principal" names an argument, as in principal = { is = "email" } or { is_not = "email" })");
  TRY(table.allow_keys({"is", "is_not"}));
  for (const Node& entry : table.children()) {
    tests.push_back({.is = entry.key() == "is"});
    TRY(read_argument_name(table, entry.key(), tests.back().name));
  }
  return {};
}

}  // namespace

Result<void> read_circumstances(const Node& table, Rule& rule) {
  if (const Node* after = table.find("after")) TRY(read_quota(*after, rule.after.emplace()));
  if (const Node* total = table.find("total")) {
    TRY(read_total(*total, rule.total.emplace()));
    // It applies to an amount that cannot be read, which must gain nothing.
    if (rule.verdict == Verdict::allow || table.find("vouches") != nullptr || table.find("readers") != nullptr)
      return total->error(R"(a rule with "total" can only tighten; allow, vouch or name readers in another rule)");
  }
  if (const Node* principal = table.find("principal")) TRY(read_principal_tests(*principal, rule.principal));
  // A call that lacks the argument meets such a rule, and so would every call of every other tool.
  for (const std::string_view key : {"total", "principal"}) {
    if (const Node* given = table.find(key); given != nullptr && rule.tools.empty())
      return given->error(fmt::format(R"("{}" needs a "tool" too, which says whose arguments are meant)", key));
  }
  return {};
}

}  // namespace interlock::rules
