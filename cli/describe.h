// Calls and decisions as lines for a terminal. Nothing of a call is left out, and every line is printable.
#pragma once

#include "model/records/calls.h"
#include "rules/facts/decision.h"

namespace interlock::cli {

class Description {
 public:
  // A name, and text beside it that may have several lines.
  Description& field(std::string_view name, std::string_view text);
  // With where it came from.
  Description& score(std::string_view name, const rules::Score& score);
  // The verdict, each score, and what would let the call pass.
  Description& decision(const rules::Decision& decision, bool is_unjudged = false);
  // A recorded call and its decision.
  Description& recorded(const Json& view);
  // A held call, most telling parts first.
  Description& request(const Json& view);

  const Strings& lines() const { return lines_; }
  void print() const;

 private:
  void call(const Json& view, const record::Decision& recorded);

  Strings lines_;
};

// "12m", until a request or grant ends.
std::string time_until(const std::string& time);

}  // namespace interlock::cli
