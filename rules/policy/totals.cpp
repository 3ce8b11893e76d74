#include "rules/policy/totals.h"

#include "rules/arguments/keys.h"

namespace interlock::rules {

std::optional<Amount> amount_of(const Total& total, const Json& args) {
  const auto values = whole_values(args, total.of);
  if (!values) return {};
  Amount sum;
  for (const Json* value : *values) {
    const std::string text = scalar_text(*value);
    // A tool that parses text may stop at the "e" of "900e-2".
    if (value->is_string() && text.find_first_of("eE") != text.npos) return {};
    const std::optional<Amount> amount = Amount::parse(trim(text));
    if (!amount) return {};
    sum = sum + *amount;
  }
  return sum;
}

Charge charge_of(const Total& total, const Json& args) {
  // An amount that cannot be read may have been any, so it leaves no room.
  Charge charge{amount_of(total, args).value_or(total.over)};
  if (!total.by.empty()) charge.sums = plain_keys(args, total.by);
  if (charge.sums.empty()) charge.sums.emplace_back(kSumOfUnclear);
  charge.sums.emplace_back(kSumOfAll);
  return charge;
}

// An unclear key may be any key, both when its call is judged and afterwards.
Result<Amount> earlier_total(const Total& total, const Json& args,
                             const std::function<Result<Amount>(std::string_view sum)>& sum_of) {
  const Strings keys = total.by.empty() ? Strings() : plain_keys(args, total.by);
  if (keys.empty()) return sum_of(kSumOfAll);
  Amount highest;
  for (const std::string& key : keys) {
    TRY_SET(const Amount sum, sum_of(key));
    highest = std::max(highest, sum);
  }
  TRY_SET(const Amount unclear, sum_of(kSumOfUnclear));
  return highest + unclear;
}

std::string excess_of(const Total& total, const Json& args, const Amount& earlier) {
  const std::string limit = fmt::format("{} {}", total.over.text(), per_window(total.per));
  const std::optional<Amount> amount = amount_of(total, args);
  if (!amount)
    return fmt::format("as \"{}\" is missing, negative or no plain number, and may pass {}", total.of, limit);
  if (!(total.over < earlier + *amount)) return "";
  std::string which;
  if (!total.by.empty()) {
    which = plain_keys(args, total.by).empty() ? fmt::format(" for every \"{}\", since this one is unclear", total.by)
                                               : fmt::format(" for this \"{}\"", total.by);
  }
  return fmt::format("as \"{}\" comes to {}{}, past {}", total.of, (earlier + *amount).text(), which, limit);
}

}  // namespace interlock::rules
