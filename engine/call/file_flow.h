// How labels pass to the files of calls that are only checked, where nothing is seen but the facts.
#pragma once

#include "engine/call/judgement.h"

namespace interlock::engine {

// The files that an allowed call names as written, with the labels of what it reads, fetches or holds.
sandbox::FileLabels file_labels_from_facts(const Context& context, const Call& call, const Judgement& judgement);

// The file, if any, that a call has replaced whole with text that carries no label, once it is reported to have run.
Result<sandbox::FileLabels> cleaned_by(Store& store, const Context& context, const DecisionEntry& decision,
                                       const Caller& caller);

}  // namespace interlock::engine
