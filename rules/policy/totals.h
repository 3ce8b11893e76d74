// How a call counts towards a rule's `total`. The daemon and a simulation differ only in where they keep the sums.
#pragma once

#include "rules/policy/rule.h"

namespace interlock::rules {

// A rule has several sums. These two are that of all its calls, and that of the calls whose key is unclear. Each of the
// others is named by a key, which is never like these.
constexpr std::string_view kSumOfAll = "*";
constexpr std::string_view kSumOfUnclear = "?";

// Nothing if it is missing, negative or no plain number.
std::optional<Amount> amount_of(const Total& total, const Json& args);

// What a call that goes ahead adds, and to which sums.
struct Charge {
  Amount amount;
  Strings sums;
};
Charge charge_of(const Total& total, const Json& args);

// What the earlier calls that count against this one come to, given each sum within the rule's window.
Result<Amount> earlier_total(const Total& total, const Json& args,
                             const std::function<Result<Amount>(std::string_view sum)>& sum_of);

// How the call passes the total, in words; empty if it stays within it.
std::string excess_of(const Total& total, const Json& args, const Amount& earlier);

}  // namespace interlock::rules
