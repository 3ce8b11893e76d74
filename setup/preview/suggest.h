// Chooses among drafts by judging past calls again with each.
#pragma once

#include <map>

#include "setup/preview/drafts.h"
#include "setup/preview/rehearsal.h"

namespace interlock::preview {

// What is heard of past calls as they are judged. A call has the same number each time.
struct Listener {
  std::function<void(size_t policy, int64_t call, const Held&, const rules::Scanner&)> held;
  std::function<void(int64_t call)> refused;  // by a person
};

// Judges the same past calls under each of several policies.
using PastCalls = std::function<Result<void>(const std::vector<PolicyPtr>&, const Listener&)>;

struct Suggestions {
  struct One {
    Draft draft;
    size_t removes = 0;  // on top of those before it
  };
  size_t held = 0;
  std::vector<One> chosen;
  std::map<std::string, size_t> remaining;  // by cause
};

// None of them lets pass a call that is guarded or that a person refused, or makes one less strictly held.
Result<Suggestions> suggest(const PolicyPtr& policy, const PastCalls& past);

}  // namespace interlock::preview
