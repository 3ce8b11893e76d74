// Makes every decision again from what its record holds, and checks that whatever went ahead was authorized.
#pragma once

#include "audit/read/evidence.h"
#include "review/read/task.h"

namespace interlock::review {

// What is wrong with one record. docs/compliance.md describes each problem.
struct Exception {
  enum class Problem { log, payload, policy, verdict, labels, consent };
  friend auto names_of(Problem) { return std::array{"log", "payload", "policy", "verdict", "labels", "consent"}; }
  int64_t record = 0;
  Problem problem{};
  std::string message;
  void fields(auto& f) { f.always("record", record, "problem", problem, "message", message); }
};

// A session's decisions that could not be made again.
struct ErasedDecisions {
  int64_t first = 0;
  record::Subject subject;
  int64_t last = 0;
  int64_t count = 0;
};

struct Recomputation {
  int64_t decisions = 0;
  int64_t runs = 0;
  int64_t approvals = 0;
  int64_t exceptions = 0;
  int64_t erased = 0;
  std::map<std::string, ErasedDecisions> erased_by_session;
  audit::Coverage coverage;
};

using OnException = std::function<Result<void>(const Exception&)>;

// It gives `output` only its progress.
Result<Recomputation> recompute(audit::Source& source, const audit::Period& period, Output& output,
                                const OnException& on_exception);

Task recompute_task(Fields& fields);

}  // namespace interlock::review
