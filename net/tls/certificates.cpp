#include "net/tls/certificates.h"

#include <openssl/ec.h>
#include <openssl/x509v3.h>

#include <vector>

#include "base/crypto/crypto.h"
#include "net/tls/openssl.h"

namespace interlock::net {
namespace {

using namespace openssl;
using Extensions = std::vector<std::pair<int, std::string>>;

constexpr Millis kAuthorityLife = 3650 * kDay;
constexpr int kSerialBytes = 16;

bool set_serial(X509* certificate) {
  const std::string bytes = random_bytes(kSerialBytes);
  const Owned<BIGNUM, BN_free> number(BN_bin2bn(reinterpret_cast<const uint8_t*>(bytes.data()), kSerialBytes, nullptr));
  return number && BN_to_ASN1_INTEGER(number.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool extend(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> made(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    if (!made || X509_add_ext(certificate, made.get(), -1) != 1) return false;
  }
  return true;
}

// With no `issuer`, it signs itself.
Result<Identity> issue(const std::string& name, Millis life, const Extensions& extensions, X509* issuer,
                       EVP_PKEY* issuer_key) {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Certificate owned(X509_new());
  const Bio certificate_text(BIO_new(BIO_s_mem()));
  const Bio key_text(BIO_new(BIO_s_mem()));
  X509* made = owned.get();
  if (issuer == nullptr) {
    issuer = made;
    issuer_key = key.get();
  }
  const bool done = key && owned && certificate_text && key_text && X509_set_version(made, X509_VERSION_3) == 1 &&
                    set_serial(made) && X509_gmtime_adj(X509_getm_notBefore(made), -kDay / kSecond) != nullptr &&
                    X509_gmtime_adj(X509_getm_notAfter(made), life / kSecond) != nullptr &&
                    X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_UTF8,
                                               reinterpret_cast<const uint8_t*>(name.c_str()), -1, -1, 0) == 1 &&
                    X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
                    X509_set_pubkey(made, key.get()) == 1 && extend(made, issuer, extensions) &&
                    X509_sign(made, issuer_key, EVP_sha256()) > 0 &&
                    PEM_write_bio_X509(certificate_text.get(), made) == 1 &&
                    PEM_write_bio_PrivateKey(key_text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1;
  if (!done) return unavailable("cannot make a certificate: {}", last_problem());
  return Identity{drain(certificate_text.get()), drain(key_text.get())};
}

}  // namespace

// Strict verifiers, such as Python's from 3.13, want the key identifiers and usages.
Result<Identity> make_authority(const std::string& name) {
  return issue(name, kAuthorityLife,
               {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                {NID_key_usage, "critical,keyCertSign,cRLSign"},
                {NID_subject_key_identifier, "hash"}},
               nullptr, nullptr);
}

Result<Identity> make_server_identity(const Identity& authority, const Host& host) {
  const Certificate issuer = next_certificate(reader_of(authority.certificate));
  const Key issuer_key = next_key(reader_of(authority.key));
  if (!issuer || !issuer_key) return unavailable("cannot read the agent's authority: {}", last_problem());
  std::string name = host.text();
  std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  return issue("Interlock proxy", kServerIdentityLife,
               {{NID_basic_constraints, "critical,CA:FALSE"},
                {NID_key_usage, "critical,digitalSignature"},
                {NID_ext_key_usage, "serverAuth"},
                {NID_subject_key_identifier, "hash"},
                {NID_authority_key_identifier, "keyid:always"},
                {NID_subject_alt_name, (host.address() ? "IP:" : "DNS:") + name}},
               issuer.get(), issuer_key.get());
}

Result<std::string> certificates_in(std::string_view text) {
  const Bio from = reader_of(text);
  const Bio to(BIO_new(BIO_s_mem()));
  if (!from || !to) return unavailable("out of memory");
  ERR_clear_error();
  while (const Certificate certificate = next_certificate(from)) PEM_write_bio_X509(to.get(), certificate.get());
  const bool read_all_of_it = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string problem = last_problem();
  std::string found = drain(to.get());
  if (!read_all_of_it) return invalid("a certificate in it is damaged ({})", problem);
  if (found.empty()) return invalid("it holds no certificate in PEM; `openssl x509 -inform der` converts one from DER");
  return found;
}

}  // namespace interlock::net
