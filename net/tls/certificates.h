// X.509 certificates in PEM. OpenSSL is seen only in certificates.cpp and tls.cpp, which the daemon alone links.
#pragma once

#include "base/time/time.h"
#include "base/url/host.h"

namespace interlock::net {

// A certificate and its private key.
struct Identity {
  std::string certificate;
  std::string key;
};

constexpr Millis kServerIdentityLife = 30 * kDay;

// A new P-256 authority that can sign for servers, and for no other authority.
Result<Identity> make_authority(const std::string& name);
Result<Identity> make_server_identity(const Identity& authority, const Host& host);

// The certificates in `text` and nothing else of it, such as a key. Fails if there is none, or if one is damaged.
Result<std::string> certificates_in(std::string_view text);

}  // namespace interlock::net
