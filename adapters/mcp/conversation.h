// Decides what becomes of each message between one client and one server. It knows no transport.
#pragma once

#include "adapters/mcp/classifier.h"

namespace interlock::mcp {

struct Routing {
  enum class Direction { onward, back, dropped };

  Direction direction = Direction::dropped;
  std::string bytes;  // the message's own, or what the proxy says in their place
};

class Conversation : public std::enable_shared_from_this<Conversation> {
 public:
  // Called exactly once, perhaps at once.
  using Done = std::function<void(const Routing&)>;

  Conversation(Gate& gate, Classifier& classifier) : gate_(gate), classifier_(classifier) {}

  void from_client(const MessagePtr& message, const Done& done);
  void from_server(const MessagePtr& message, const Done& done);

  // The client no longer wants this request. True if the server has it already.
  bool cancel(const Json& id);
  // Whether the client's request is still being judged, or has been sent and not answered.
  bool is_judging(const Json& id) const;
  bool awaits(const Json& id) const;
  size_t awaited() const;
  // The server will not answer this request, or any. Each gives what to tell the client.
  std::string give_up(const Json& id, std::string_view why);
  Strings give_up_all(std::string_view why);

 private:
  struct Call {
    MessagePtr request;
    std::string call_id;       // under which its result is labelled; empty if it is not
    Gate::PendingPtr pending;  // until it is sent
    Done done;
    bool answered = false;  // and the answer is being labelled
  };

  void take_request(const MessagePtr& request, const Done& done);
  void take_client_notification(const Message& notification, const Done& done);
  void take_reply(const MessagePtr& reply, const Done& done);
  void take_result(const MessagePtr& response, const Done& done);
  void take_server_request(const MessagePtr& request, const Done& done);
  void take_server_notification(const MessagePtr& notification, const Done& done);
  // Labels and judges what the server says of a call. `done` gets a refusal, or an allowed ruling.
  void label_and_judge(const std::string& call_id, const MessagePtr& message,
                       const std::function<void(const Judgement&)>& done);

  Gate& gate_;
  Classifier& classifier_;
  // All by the JSON text of an id. Each side numbers its own requests.
  std::map<std::string, Call> calls_;
  BoundedMap<bool> cancelled_;     // the server may still answer these
  BoundedMap<std::string> asked_;  // the methods of the server's open requests
};

}  // namespace interlock::mcp
