// What certificates.cpp and tls.cpp share. No other file includes this.
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>

namespace interlock::net::openssl {

template <auto Free>
struct Freeing {
  void operator()(auto* object) const { Free(object); }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

// `text` must outlive it.
inline Bio reader_of(std::string_view text) { return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))); }

// Without this, OpenSSL would ask the terminal about a PEM block that claims to be encrypted.
inline int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

inline Certificate next_certificate(const Bio& from) {
  return Certificate(from ? PEM_read_bio_X509(from.get(), nullptr, no_password, nullptr) : nullptr);
}

inline Key next_key(const Bio& from) {
  return Key(from ? PEM_read_bio_PrivateKey(from.get(), nullptr, no_password, nullptr) : nullptr);
}

// Takes all that a memory BIO holds.
inline std::string drain(BIO* from) {
  std::string bytes(BIO_ctrl_pending(from), '\0');
  if (!bytes.empty()) BIO_read(from, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

// One of OpenSSL's fixed phrases, so it quotes no data. Empties this thread's queue of errors.
inline std::string last_problem() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

}  // namespace interlock::net::openssl
