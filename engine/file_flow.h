// How labels pass to the files of calls that are only checked, where nothing is seen but the facts.
#pragma once

#include "audit/log.h"
#include "engine/call.h"
#include "engine/judgement.h"
#include "sandbox/overseer.h"

namespace interlock::engine {

// The files that an allowed call names as written, with the labels of what it reads, fetches or holds.
sandbox::Stains stains_from_facts(const Setting& setting, const Call& call, const Judgement& judgement);

// The file, if any, that a call has replaced whole with text that carries no label, once it is reported to have run.
Result<sandbox::Stains> cleaned_by(audit::Log& log, const Entry& decision, uid_t user);

}  // namespace interlock::engine
