// How the labels of files pass to the calls that read them.
#pragma once

#include <string_view>

#include "audit/write/log.h"
#include "engine/call/call.h"
#include "engine/call/judgement.h"

namespace interlock::engine {

// Tells each file that is read what it carries. A search that names what it finds is left to the next three, so that
// one download in a project does not label every session that searches it.
Result<void> label_reads(audit::Log& log, const Call& call, const Folders& folders, rules::Facts& facts);

// For an allowed check.
Result<void> begin_search(audit::Log& log, Judgement& judgement);
// Before the session's labels are used. Until its output comes, a search counts as having found all that it could.
Result<void> assume_open_searches(audit::Log& log, Session& session);
// Raises the session's labels by the files that the output names. Returns whether either rose.
Result<bool> end_search(audit::Log& log, const std::shared_ptr<const rules::Policy>& policy, Session& session,
                        const Entry& decision, std::string_view output);

}  // namespace interlock::engine
