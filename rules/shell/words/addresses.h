// The ways in which command lines name other machines. Whatever could be read in two ways is an unknown destination.
#pragma once

#include "rules/facts/destination.h"
#include "rules/shell/words/field.h"

namespace interlock::rules::shell {

Destination unknown_destination(std::string_view text);
// It starts with SCHEME://.
bool has_scheme(const Field& field);
// A URL, with http:// assumed. If only its path is not known, the host that it goes to.
Destination url_destination(const Field& field, bool plain_get);
// [SCHEME://][USER@]HOST[:PORT][/PATH]. `port` serves if neither the text nor its scheme gives one.
Destination host_destination(const Field& field, uint16_t port);
// The machine in [USER@]HOST:PATH or in a URL, as scp, rsync and git read them. Nothing for a local path.
std::optional<Destination> remote_destination(const Field& field, uint16_t port);

}  // namespace interlock::rules::shell
