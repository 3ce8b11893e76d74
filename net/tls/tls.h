// TLS 1.2 or later over another stream, for HTTP/1.1. For the loop's thread.
#pragma once

#include "net/loop/stream.h"
#include "net/tls/certificates.h"

namespace interlock::net {

// Nothing can be written before `secured`. A failed handshake, like any later fault, is reported as `broken`.
// `finish_writing` sends TLS's own end. Descriptors cannot be sent.
class TlsStream : public Stream {
 public:
  struct Start {
    std::shared_ptr<Stream> below;
    std::string early;  // what has been read from it already
    Task secured;       // may be empty
  };

  // It is secured only if the server's chain is trusted and its certificate is for `host`. `authorities`, in PEM, are
  // trusted instead of the system's, if there are any.
  static Result<std::shared_ptr<TlsStream>> connect(Loop& loop, Start start, const Host& host,
                                                    const std::string& authorities);

  // Why it broke. It quotes nothing that was sent.
  virtual const std::string& problem() const = 0;
};

// Answers as any host, with certificates that one authority signs.
class TlsAcceptor {
 public:
  static std::shared_ptr<TlsAcceptor> of(Identity authority);
  virtual ~TlsAcceptor() = default;

  virtual Result<std::shared_ptr<TlsStream>> accept(Loop& loop, TlsStream::Start start, const Host& host) = 0;
};

}  // namespace interlock::net
