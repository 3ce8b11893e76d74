// Where the fleet's database is. The text may hold a password, so no error quotes it.
#pragma once

#include <map>

#include "base/result.h"
#include "base/text/text.h"

namespace interlock::fleet {

struct Address {
  std::map<std::string, std::string> settings;  // libpq's

  // A URL, or libpq's "keyword=value" form.
  static Result<Address> parse(const std::string& text);

  // What libpq or the server said, as one line and without the password.
  std::string tidy(std::string_view message) const;
};

}  // namespace interlock::fleet
