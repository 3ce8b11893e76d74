// Which addresses a sandbox may be connected to. Pure.
#pragma once

#include <vector>

#include "base/url/host.h"

namespace interlock::sandbox {

// Why not ("a private address"), or nothing if it may. `own` are this machine's addresses. With `internal`, the policy
// has said that the name belongs to a private network; that never opens link-local or metadata addresses.
std::optional<std::string_view> objection_to(const IpAddress& address, const std::vector<IpAddress>& own,
                                             bool internal);

// Whether it leads to this machine.
bool is_local(const IpAddress& address, const std::vector<IpAddress>& own);

}  // namespace interlock::sandbox
