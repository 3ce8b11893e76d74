#include "fleet/database/address.h"

#include <libpq-fe.h>

#include <memory>

#include "base/url/host.h"

namespace interlock::fleet {
namespace {

constexpr size_t kMaxMessageBytes = 600;
// Masking anything shorter would garble the message, and so give the password away.
constexpr size_t kShortestMasked = 4;

// An "@" or "/" in a password makes libpq take the rest of it for a host or a database, and name that in its errors.
bool has_stray_mark(std::string_view url) {
  if (!has_scheme(url)) return false;
  url.remove_prefix(url.find("://") + 3);
  const size_t at = url.find('@');
  if (at < url.find('/')) url.remove_prefix(at + 1);
  const size_t query = std::min(url.find('?'), url.size());
  return contains(url.substr(0, query), '@');
}

}  // namespace

Result<Address> Address::parse(const std::string& text) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(PQconninfoParse(text.c_str(), nullptr),
                                                                            PQconninfoFree);
  Address address;
  for (const PQconninfoOption* one = parsed.get(); one != nullptr && one->keyword != nullptr; ++one) {
    if (one->val != nullptr) address.settings[one->keyword] = one->val;
  }
  const auto port = address.settings.find("port");
  const bool has_bad_port =
      port != address.settings.end() && port->second.find_first_not_of("0123456789,") != text.npos;
  if (parsed && !has_bad_port && !has_stray_mark(text)) return address;
  return invalid(
      "the database's address is malformed; write postgresql://USER@HOST:PORT/NAME, and in a password %40 for @, %2F "
      "for / and %25 for %");
}

std::string Address::tidy(std::string_view message) const {
  std::string text(message);
  for (const char* name : {"password", "sslpassword"}) {
    const auto secret = settings.find(name);
    if (secret == settings.end() || secret->second.size() < kShortestMasked) continue;
    for (size_t at = 0; (at = text.find(secret->second, at)) != text.npos; at += 3)
      text.replace(at, secret->second.size(), "***");
  }
  Strings lines;
  for (const std::string_view line : split(trim(text), '\n')) lines.emplace_back(trim(line));
  return shorten(join(lines, " "), kMaxMessageBytes);
}

}  // namespace interlock::fleet
