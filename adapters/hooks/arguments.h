// What the arguments of a host's tool may mean. A hook sees them as the model wrote them, and the hosts name one thing
// in several ways. A host ignores the names that it does not know, so none of them may hide another.
#pragma once

#include "adapters/hooks/event.h"

namespace interlock::hooks {

// The different texts under any of these keys, alone or in lists.
Strings texts_in(const Json& object, std::initializer_list<std::string_view> keys);

// Each file that a tool for one file may open.
Strings files_named(const Event& event);
// Each place that a search or a listing may look in. There is at least one.
Strings places_named(const Event& event);
// The patterns by which a search picks out some of the files beneath its place.
Strings filters_named(const Event& event);
// The folder in which a shell tool runs its command.
Result<std::string> shell_folder(const Event& event);

}  // namespace interlock::hooks
