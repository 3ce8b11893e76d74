#include "net/tls/tls.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstdlib>
#include <map>

#include "net/tls/openssl.h"

namespace interlock::net {
namespace {

using namespace openssl;
using Context = Owned<SSL_CTX, SSL_CTX_free>;
using Session = Owned<SSL, SSL_free>;

constexpr std::array<uint8_t, 9> kProtocols = {8, 'h', 't', 't', 'p', '/', '1', '.', '1'};
constexpr size_t kMaxKnownHosts = 256;  // a sandbox chooses their names
constexpr size_t kRecordBytes = 16 << 10;

// OpenSSL works on memory here, and the stream below does all the waiting.
class SecureStream final : public TlsStream, public std::enable_shared_from_this<SecureStream> {
 public:
  static Result<std::shared_ptr<TlsStream>> over(Loop& loop, Start start, Session session) {
    Bio in(BIO_new(BIO_s_mem()));
    Bio out(BIO_new(BIO_s_mem()));
    if (!session || !in || !out) return unavailable("cannot start TLS: {}", last_problem());
    SSL_set_bio(session.get(), in.release(), out.release());
    return std::make_shared<SecureStream>(loop, std::move(start), std::move(session));
  }

  SecureStream(Loop& loop, Start start, Session session)
      : loop_(loop), below_(std::move(start.below)), secured_(std::move(start.secured)), session_(std::move(session)) {
    feed(start.early);
  }

  void start(Handlers handlers) override {
    handlers_ = std::make_shared<const Handlers>(std::move(handlers));
    const auto bound = [weak = weak_from_this()](auto method) {
      return [weak, method](auto... args) {
        if (const auto self = weak.lock(); self && self->handlers_) (*self.*method)(args...);
      };
    };
    below_->start({bound(&SecureStream::take), bound(&SecureStream::ended), bound(&SecureStream::drained),
                   bound(&SecureStream::lost)});
    loop_.post(bound(&SecureStream::advance));
  }

  void set_reading(bool reading) override { below_->set_reading(reading); }

  void write(std::string_view bytes) override {
    if (!is_secure_ || finishing_ || bytes.empty()) return;
    size_t written = 0;
    ERR_clear_error();
    if (SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &written) == 1) return flush();
    is_secure_ = false;
    loop_.post([self = shared_from_this(), why = last_problem()] { self->fail(why); });
  }

  void write_with(std::string_view bytes, Fd /*descriptor*/) override { write(bytes); }
  size_t queued() const override { return below_->queued(); }

  void finish_writing() override {
    if (!std::exchange(finishing_, true) && is_secure_) SSL_shutdown(session_.get());
    flush();
    below_->finish_writing();
  }

  // Neither sends TLS's own end, so a peer can tell that it was cut off.
  void close_after_writing() override {
    handlers_.reset();
    below_->close_after_writing();
  }

  void close() override {
    handlers_.reset();
    below_->close();
  }

  const std::string& problem() const override { return problem_; }

 private:
  void feed(std::string_view bytes) {
    if (!bytes.empty()) BIO_write(SSL_get_rbio(session_.get()), bytes.data(), static_cast<int>(bytes.size()));
  }

  void flush() { below_->write(drain(SSL_get_wbio(session_.get()))); }

  void take(std::string_view bytes) {
    feed(bytes);
    advance();
  }

  void advance() {
    if (has_ended_) return;
    std::string plain;
    std::array<char, kRecordBytes> record;
    size_t size = 0;
    ERR_clear_error();
    while (SSL_read_ex(session_.get(), record.data(), record.size(), &size) == 1) plain.append(record.data(), size);
    const int state = SSL_get_error(session_.get(), 0);
    const bool has_failed = state != SSL_ERROR_WANT_READ && state != SSL_ERROR_ZERO_RETURN;
    const std::string why = has_failed ? describe_failure() : "";
    flush();
    if (!has_failed && SSL_is_init_finished(session_.get()) == 1 && !std::exchange(has_shaken_hands_, true)) {
      is_secure_ = true;
      if (secured_) std::exchange(secured_, nullptr)();
    }
    if (const auto handlers = handlers_; handlers && !plain.empty()) handlers->data(plain);
    if (has_failed) return fail(why);
    if (state == SSL_ERROR_ZERO_RETURN) ended();
  }

  std::string describe_failure() const {
    const std::string reason = last_problem();
    const long verdict = SSL_get_verify_result(session_.get());
    if (verdict == X509_V_OK) return "TLS failed: " + reason;
    return fmt::format("its certificate is refused: {}", X509_verify_cert_error_string(verdict));
  }

  // Many peers just close their socket. HTTP's own framing shows whether anything is missing.
  void ended() {
    if (!has_shaken_hands_) return fail("it hung up during the TLS handshake");
    if (std::exchange(has_ended_, true)) return;
    if (const auto handlers = handlers_; handlers && handlers->end) handlers->end();
  }

  void drained() {
    if (const auto handlers = handlers_; handlers->drained) handlers->drained();
  }

  void lost() { fail("the connection broke"); }

  void fail(const std::string& why) {
    problem_ = why;
    is_secure_ = false;
    const auto handlers = handlers_;
    close_after_writing();
    if (handlers && handlers->broken) handlers->broken();
  }

  Loop& loop_;
  std::shared_ptr<Stream> below_;
  Task secured_;
  Session session_;
  std::shared_ptr<const Handlers> handlers_;  // shared, so that a handler may drop itself
  std::string problem_;
  bool has_shaken_hands_ = false;
  bool is_secure_ = false;
  bool has_ended_ = false;
  bool finishing_ = false;
};

// No session is resumed, so every connection shows its certificate.
Context new_context(const SSL_METHOD* method) {
  Context context(SSL_CTX_new(method));
  if (!context || SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) != 1) return nullptr;
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  return context;
}

// Reading the whole bundle would hold the loop up for tens of milliseconds. A hashed folder is read as it is needed.
Context trusting_the_system() {
  Context context = new_context(TLS_client_method());
  const bool is_hashed = std::ranges::any_of(list_folder(X509_get_default_cert_dir(), 1000),
                                             [](const std::string& name) { return name.ends_with(".0"); });
  const bool folder_will_do = is_hashed && std::getenv(X509_get_default_cert_file_env()) == nullptr;
  const auto trust = folder_will_do ? SSL_CTX_set_default_verify_dir : SSL_CTX_set_default_verify_paths;
  return context && trust(context.get()) == 1 ? std::move(context) : nullptr;
}

Context trusting(const std::string& authorities) {
  Context context = new_context(TLS_client_method());
  if (!context) return nullptr;
  X509_STORE* store = SSL_CTX_get_cert_store(context.get());
  const Bio text = reader_of(authorities);
  while (const Certificate one = next_certificate(text)) X509_STORE_add_cert(store, one.get());
  // What the operator named is trusted even if it is not a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

bool expect_host(SSL* session, const Host& host) {
  std::string name = host.text();
  std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  if (host.address()) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) == 1;
  SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return SSL_set1_host(session, name.c_str()) == 1 && SSL_set_tlsext_host_name(session, name.data()) == 1;
}

int choose_protocol(SSL* /*session*/, const uint8_t** chosen, uint8_t* size, const uint8_t* offered, unsigned length,
                    void* /*context*/) {
  uint8_t* found = nullptr;
  if (SSL_select_next_proto(&found, size, kProtocols.data(), kProtocols.size(), offered, length) !=
      OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  }
  *chosen = found;
  return SSL_TLSEXT_ERR_OK;
}

class Impersonator final : public TlsAcceptor {
 public:
  explicit Impersonator(Identity authority) : authority_(std::move(authority)) {}

  Result<std::shared_ptr<TlsStream>> accept(Loop& loop, TlsStream::Start start, const Host& host) override {
    if (hosts_.size() > kMaxKnownHosts) hosts_.clear();
    Known& known = hosts_[host.text()];
    if (!known.context || std::abs(wall_clock() - known.since) > kDay / 2) {
      TRY_SET(known.context, context_for(host));
      known.since = wall_clock();
    }
    Session session(SSL_new(known.context.get()));
    if (session) SSL_set_accept_state(session.get());
    return SecureStream::over(loop, std::move(start), std::move(session));
  }

 private:
  struct Known {
    Context context;
    Millis since = 0;
  };

  Result<Context> context_for(const Host& host) const {
    TRY_SET(const Identity identity, make_server_identity(authority_, host));
    const Certificate certificate = next_certificate(reader_of(identity.certificate));
    const Key key = next_key(reader_of(identity.key));
    Context context = new_context(TLS_server_method());
    if (!context || !certificate || !key || SSL_CTX_use_certificate(context.get(), certificate.get()) != 1 ||
        SSL_CTX_use_PrivateKey(context.get(), key.get()) != 1) {
      return unavailable("cannot start TLS: {}", last_problem());
    }
    SSL_CTX_set_alpn_select_cb(context.get(), choose_protocol, nullptr);
    return context;
  }

  Identity authority_;
  std::map<std::string, Known> hosts_;
};

}  // namespace

Result<std::shared_ptr<TlsStream>> TlsStream::connect(Loop& loop, Start start, const Host& host,
                                                      const std::string& authorities) {
  // Never freed: OpenSSL's own clean-up at exit may come before a static's destructor.
  static SSL_CTX* of_system = nullptr;
  if (authorities.empty() && of_system == nullptr) of_system = trusting_the_system().release();
  const Context own = authorities.empty() ? nullptr : trusting(authorities);
  SSL_CTX* context = authorities.empty() ? of_system : own.get();
  Session session(context != nullptr ? SSL_new(context) : nullptr);
  if (!session || !expect_host(session.get(), host) ||
      SSL_set_alpn_protos(session.get(), kProtocols.data(), kProtocols.size()) != 0) {
    return unavailable("cannot start TLS: {}", last_problem());
  }
  SSL_set_verify(session.get(), SSL_VERIFY_PEER, nullptr);
  SSL_set_connect_state(session.get());
  return SecureStream::over(loop, std::move(start), std::move(session));
}

std::shared_ptr<TlsAcceptor> TlsAcceptor::of(Identity authority) {
  return std::make_shared<Impersonator>(std::move(authority));
}

}  // namespace interlock::net
