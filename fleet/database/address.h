// Where the fleet's database is. The text may hold a password, so no error quotes it.
#pragma once

#include <map>
#include <string>

#include "cli/command.h"

namespace interlock::fleet {
using namespace cli;  // TEMPORARY

struct Address {
  std::map<std::string, std::string> settings;  // libpq's

  // From --db, or else $INTERLOCK_FLEET_DB: a URL, or libpq's "keyword=value" form.
  static Result<Address> of(const Invocation& given);

  // The same for two addresses that differ only in who logs in, and how.
  std::string place() const;
  // What libpq or the server said, as one line and without the password.
  std::string tidy(std::string_view message) const;
};

}  // namespace interlock::fleet
