// Mail addresses as people type them. Mail software disagrees about the rarer forms (quoted mailboxes, routes with % or
// !, groups, encoded words), so only those that all of it reads alike are accepted.
#pragma once

#include "base/text/text.h"

namespace interlock::rules {

// Whether `text` can stand before the "@".
bool is_mailbox(std::string_view text);

// The addresses of a list, in lower case. Nothing unless all of `list` is understood and it has at least one.
std::optional<Strings> mail_addresses(std::string_view list);

// Whether lenient software might take `text` for a list of addresses, as against prose that mentions one.
bool resembles_mail_addresses(std::string_view text);

}  // namespace interlock::rules
