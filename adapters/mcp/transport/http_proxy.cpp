#include <csignal>

#include "adapters/mcp/transport/http_relay.h"
#include "adapters/mcp/transport/proxy.h"
#include "base/crypto/crypto.h"
#include "base/text/path.h"

namespace interlock::mcp {
namespace {

constexpr std::string_view kEndpointPath = "/mcp";
constexpr int kHeaderMismatch = -32020;
constexpr size_t kMinTokenBytes = 16;
constexpr size_t kMaxTokenBytes = 1024;
constexpr size_t kNewTokenBytes = 32;
constexpr Millis kPollInterval = 100;

Result<std::string> bearer_token(const std::string& path) {
  if (!exists(path)) {
    TRY(make_folders(parent_path(resolve_path(path))));
    TRY(write_file_durably(path, to_hex(random_bytes(kNewTokenBytes)) + '\n'));
  }
  TRY_SET(const std::string text, read_text_file(path, kMaxTokenBytes));
  std::string token(trim(text));
  if (token.size() < kMinTokenBytes || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
    return invalid("{} must hold one word of at least {} characters; remove it to get a new token", path,
                   kMinTokenBytes);
  }
  return token;
}

net::HttpResponse http_error(int status, std::string_view why, Headers headers = {}) {
  return {status, std::string(kJsonType), error_line({}, kBadRequest, why), std::move(headers)};
}

class HttpProxy {
 public:
  HttpProxy(const Options& options, Upstream upstream, const std::string& token)
      : gate_(loop_, options), classifier_(gate_, options), upstream_(std::move(upstream)), token_(sha256({token})) {}

  int run(net::ListeningSocket listening) {
    const net::HttpServer server(loop_, std::move(listening.socket),
                                 {.headers = {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}},
                                  .max_body_bytes = max_message_bytes(Side::client),
                                  .max_unsent_bytes = 2 * max_message_bytes(Side::server),
                                  .answer_time = 2 * kDay},
                                 std::bind_front(&HttpProxy::handle, this));
    loop_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int) { loop_.stop(); });
    fmt::print("http://{}{}\n", listening.endpoint.text(), kEndpointPath);
    std::fflush(stdout);
    loop_.run();
    relays_.clear();
    return 0;
  }

 private:
  std::optional<net::HttpResponse> reason_to_refuse(const net::HttpRequest& request) const {
    // Only browsers send it, and no page is served here, so it can only be a stranger's.
    if (!request.header("Origin").empty()) return http_error(403, "requests from web pages are refused");
    const std::string given = request.header("Authorization");
    constexpr std::string_view kScheme = "bearer ";
    // Digests are compared, so the time that it takes tells nothing of the token.
    if (!lower(given).starts_with(kScheme) ||
        sha256({trim(std::string_view(given).substr(kScheme.size()))}) != token_) {
      return http_error(401, "send \"Authorization: Bearer\" with the content of the proxy's token file",
                        {{"WWW-Authenticate", "Bearer"}});
    }
    if (request.path() != kEndpointPath) return http_error(404, "the endpoint is /mcp");
    if (!includes(Strings{"POST", "GET", "DELETE"}, request.head.method)) {
      return http_error(405, "use POST, GET or DELETE", {{"Allow", "POST, GET, DELETE"}});
    }
    return {};
  }

  void handle(const net::HttpRequest& request, const net::Exchange& client) {
    if (const std::optional<net::HttpResponse> refusal = reason_to_refuse(request)) return client.respond(*refusal);
    // The client's token is for us, and none of its other headers was judged.
    Headers headers = protocol_headers(request.head.headers, lower(kResumeHeader));
    const std::string session = request.header(kSessionHeader);
    const MessagePtr message = request.head.method == "POST" ? read_message(Side::client, request.body) : nullptr;
    if (request.head.method == "POST" && !message) return client.respond(http_error(400, "the body is empty"));
    if (message && message->error.empty()) {
      const Json& definition = classifier_.definition_of(message->params()["name"].string());
      if (const Result<void> agrees = check_mirrored(headers, *message, definition); !agrees) {
        return client.respond(
            {400, std::string(kJsonType), error_line(message->id, kHeaderMismatch, agrees.error().message)});
      }
      // Without a session it is not known whose request is meant, and no cancelled call may run.
      if (session.empty() && message->method == "notifications/cancelled") {
        for (const auto& relay : relays_) relay->cancel_unsent(message->params()["requestId"]);
      }
    }
    const std::shared_ptr<Conversation> conversation = conversation_of(session);
    if (request.head.method == "DELETE") conversation->give_up_all("the client ended the session");
    if (relays_.empty()) poll_soon();
    relays_.push_back(std::make_shared<HttpRelay>(
        HttpRelay::Route{loop_, upstream_, conversation, client, std::move(headers)}, message));
    relays_.back()->start(request.head.method);
  }

  // Ids are unique within a session, and without one only within a request.
  std::shared_ptr<Conversation> conversation_of(const std::string& session) {
    if (const auto* known = sessions_.find(session)) return *known;
    auto conversation = std::make_shared<Conversation>(gate_, classifier_);
    if (!session.empty()) sessions_.set(session, conversation);
    return conversation;
  }

  void poll_soon() {
    poll_timer_.set(kPollInterval, [this] {
      relays_.remove_if([](const std::shared_ptr<HttpRelay>& relay) { return !relay->poll(); });
      if (!relays_.empty()) poll_soon();
    });
  }

  net::Loop loop_;
  Gate gate_;
  Classifier classifier_;
  Upstream upstream_;
  Digest token_;
  BoundedMap<std::shared_ptr<Conversation>> sessions_;
  std::list<std::shared_ptr<HttpRelay>> relays_;
  net::Timer poll_timer_{loop_};
};

}  // namespace

Result<int> serve_http(const Options& options) {
  const Result<Endpoint> endpoint = Endpoint::parse(options.listen);
  // `is_loopback` includes the unspecified addresses, which for a listener mean every interface.
  if (!endpoint || !endpoint->host.is_loopback() || includes(Strings{"0.0.0.0", "[::]"}, endpoint->host.text())) {
    return invalid("--listen takes a loopback address and a port, such as 127.0.0.1:0");
  }
  TRY_SET(Upstream upstream, Upstream::open(options));
  TRY_SET(const std::string token, bearer_token(options.token_file));
  TRY_SET(net::ListeningSocket listening, net::listen_tcp(*endpoint));
  tell_user("clients must send the bearer token in " + options.token_file);
  return HttpProxy(options, std::move(upstream), token).run(std::move(listening));
}

}  // namespace interlock::mcp
