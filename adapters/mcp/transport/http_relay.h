// One HTTP request of the client on its way to the server, and the response on its way back.
#pragma once

#include "adapters/mcp/conversation.h"
#include "adapters/mcp/transport/event_stream.h"
#include "adapters/mcp/transport/upstream.h"
#include "net/http/http_server.h"

namespace interlock::mcp {

class HttpRelay : public std::enable_shared_from_this<HttpRelay> {
 public:
  struct Route {
    net::Loop& loop;
    const Upstream& upstream;
    std::shared_ptr<Conversation> conversation;
    net::Exchange client;
    Headers headers;  // those of the client's that go on
  };

  // `message` is null for GET and DELETE.
  HttpRelay(Route route, MessagePtr message) : route_(std::move(route)), message_(std::move(message)) {}

  void start(const std::string& verb);
  // Notices a client that has gone. False once there is nothing more to do.
  bool poll();
  // If this is that request, and it has not been sent, it never will be.
  void cancel_unsent(const Json& id);

 private:
  void take_routing(const Routing& routing);
  void forward(const std::string& verb, std::optional<std::string> body);
  void take_head(const net::ResponseHead& head);
  void take_end(const Result<void>& result);
  void pass_events();
  void pass_body();
  void route_from_server(const MessagePtr& message, const std::function<void(std::string_view)>& onward);
  void respond(int status, std::string_view type, std::string body);
  Headers headers_back() const { return protocol_headers(head_.headers, "retry-after allow"); }
  bool is_unanswered() const { return owns_call_ && route_.conversation->awaits(message_->id); }
  // The client can then ask for the rest of a broken stream, which comes by another relay.
  bool can_resume() const { return has_event_id_ && !value_of(route_.headers, kSessionHeader).empty(); }

  Route route_;
  MessagePtr message_;
  bool owns_call_ = false;  // `message_` is a request that the conversation has taken
  bool is_done_ = false;
  net::ResponseHead head_;
  MessageBuffer body_{Side::server};
  std::string refusal_;  // the start of a body that came with an error's status
  std::optional<EventReader> reader_;
  std::deque<StreamEvent> events_;  // they keep their order, since their ids mark places in the stream
  bool is_deciding_ = false;
  bool has_event_id_ = false;
  bool has_ended_ = false;
  std::unique_ptr<net::Download> download_;
  std::vector<net::Pending> refusals_;  // on their way to the server
};

}  // namespace interlock::mcp
