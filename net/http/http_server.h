// A small HTTP/1.1 server for one handler. Each connection has one request under way at a time, and every wait and
// buffer is bounded. A request's body must state its length: servers and proxies disagree about chunked ones.
#pragma once

#include <list>

#include "net/http/http.h"
#include "net/socket/tcp.h"

namespace interlock::net {

struct HttpRequest {
  RequestHead head;
  std::string body;

  // Empty if absent. The values of a repeated header are joined by ", ", so that none can pass for the only one.
  std::string header(std::string_view name) const;
  // The target before its "?", and after it. Neither is decoded.
  std::string_view path() const;
  std::string_view query() const;
};

struct HttpResponse {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
  std::vector<Header> headers;
};

class HttpConnection;

// The way to answer one request, now or later. Once the client has gone or has its answer, the methods do nothing.
class Exchange {
 public:
  void respond(const HttpResponse& response) const;

  // Starts an answer whose body goes on with each `send`, until `finish`.
  void begin(const HttpResponse& response) const;
  // False if the client has gone, or was dropped for falling too far behind.
  bool send(std::string_view bytes) const;
  // Calls `task`, perhaps at once, when all that was sent has been written; never if the answer ends first.
  void when_drained(Task task) const;
  // `last` is sent however far behind the client is.
  void finish(std::string_view last = "") const;
  // Makes this the connection's last request, so that `is_open` notices a client that leaves before its answer.
  void watch_client() const;
  bool is_open() const { return connection() != nullptr; }

 private:
  friend HttpConnection;
  Exchange(std::weak_ptr<HttpConnection> connection, uint64_t number)
      : connection_(std::move(connection)), number_(number) {}
  std::shared_ptr<HttpConnection> connection() const;

  std::weak_ptr<HttpConnection> connection_;
  uint64_t number_;
};

class HttpServer {
 public:
  using Handler = std::function<void(const HttpRequest&, const Exchange&)>;

  struct Options {
    std::vector<Header> headers;  // added to every response, the server's own refusals too
    size_t max_body_bytes = 64 << 10;
    size_t max_unsent_bytes = 1 << 20;  // of a streamed answer
    // One more takes the place of the one that has waited longest without a request under way.
    size_t max_connections = 512;
    Millis answer_time = kMinute;  // for the handler to begin its answer
  };

  HttpServer(Loop& loop, Fd listening, Options options, Handler handler);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

 private:
  friend HttpConnection;
  friend Exchange;
  void accept_next();
  bool make_room();

  Loop& loop_;
  Options options_;
  Handler handler_;
  Watch socket_;
  Timer retry_;
  std::list<std::shared_ptr<HttpConnection>> connections_;  // the one that was last answered comes last
};

}  // namespace interlock::net
