// A period's report: what is gathered for it, and the page that is made of that.
#pragma once

#include <string>
#include <vector>

#include "model/people/roster.h"
#include "review/report/html.h"

namespace interlock::review {

struct ReportFacts {
  Json statistics;      // null if the period's records could not be proved
  Json verification;    // as `audit verify --json` gives it
  Json recomputation;   // that task's summary, and its first `exceptions_found`; null unless it was asked for
  Json opening_policy;  // the record of the policy in force when the period began, or null
  Json standing_holds;  // those in force at its end
  Roster roster{};      // at its end
  std::string damage;   // what was found wrong with the records or payloads, if anything
  std::string origin;
  std::string period;  // as options for a command line
  Millis made = 0;
};

struct ReportSection {
  const char* id = "";
  const char* title = "";
  // What it is evidence for, in each framework.
  const char* soc2 = "";
  const char* nist = "";
  const char* ai_act = "";
  Html body;
};

std::vector<ReportSection> report_sections(const ReportFacts& facts);
Html report_page(const ReportFacts& facts);

}  // namespace interlock::review
