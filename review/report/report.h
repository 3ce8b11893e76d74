// A period's report: what is gathered for it, and the page that is made of that.
#pragma once

#include "audit/verify/verify.h"
#include "model/people/roster.h"
#include "review/report/html.h"
#include "review/statistics/statistics.h"
#include "review/verify/recompute.h"

namespace interlock::review {

struct ReportFacts {
  std::optional<Statistics> statistics;  // none if the period's records could not be proved
  audit::Verification verification;
  std::optional<Recomputation> recomputation;       // if it was asked for
  CappedList<Exception> exceptions;                 // that it found
  std::optional<Record> opening_policy;             // in force when the period began
  CappedList<Listed<record::Hold>> standing_holds;  // in force at its end
  Roster roster{};                                  // at its end
  std::string damage;                               // what was found wrong with the records or payloads, if anything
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

// The facts must have statistics.
std::vector<ReportSection> report_sections(const ReportFacts& facts);
Html report_page(const ReportFacts& facts);

// Verifies the log, and writes a period's report as one page of HTML.
Task report_task(Fields& fields);

}  // namespace interlock::review
