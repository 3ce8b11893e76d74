#include "rules/facts/payload.h"

namespace interlock::rules {

Json DecisionPayload::json() const { return codec::write(*this); }

DecisionPayload DecisionPayload::from(const Json& json) { return codec::read<DecisionPayload>(json); }

}  // namespace interlock::rules
