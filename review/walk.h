#pragma once

#include "audit/read/evidence.h"
#include "review/task.h"

namespace interlock::review {

// audit::survey, with its progress shown. Or with `read`, audit::scan.
inline Result<audit::Coverage> walk(audit::Source& source, const audit::Period& period, Output& output,
                                    const std::function<Result<void>(const Json&, const std::string&)>& visit,
                                    decltype(&audit::survey) read = audit::survey) {
  TRY_SET(const audit::Run run, audit::run_of(source, period));
  return read(source, period, [&](const Json& envelope, const std::string& body) -> Result<void> {
    TRY(output.progress(envelope["index"].integer() - run.first, run.end - run.first));
    return visit(envelope, body);
  });
}

// When a record was stamped.
inline Millis stamp_of(const Json& envelope, std::string_view field = "time") {
  return parse_time(envelope[field].string()).value_or(TimeSpan()).first;
}

}  // namespace interlock::review
