// Decides what becomes of each message between one client and one server. It knows no transport.
#pragma once

#include <map>
#include <memory>

#include "adapters/mcp/interpreter.h"

namespace interlock::mcp {

struct Fate {
  enum class Way { onward, back, nowhere };

  Way way = Way::nowhere;
  std::string bytes;  // the message's own, or what the proxy says in their place
};

class Conversation : public std::enable_shared_from_this<Conversation> {
 public:
  // Called exactly once, perhaps at once.
  using Done = std::function<void(const Fate&)>;

  Conversation(Gate& gate, Interpreter& interpreter) : gate_(gate), interpreter_(interpreter) {}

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
    Gate::InquiryPtr inquiry;  // until it is sent
    Done done;
    bool answered = false;  // and the answer is being labelled
  };

  void take_request(const MessagePtr& request, const Done& done);
  void take_client_notice(const Message& notice, const Done& done);
  void take_reply(const MessagePtr& reply, const Done& done);
  void take_result(const MessagePtr& response, const Done& done);
  void take_server_request(const MessagePtr& request, const Done& done);
  void take_server_notice(const MessagePtr& notice, const Done& done);
  // Labels and judges what the server says of a call. `done` gets a refusal, or an allowed ruling.
  void examine(const std::string& call_id, const MessagePtr& message, const std::function<void(const Ruling&)>& done);

  Gate& gate_;
  Interpreter& interpreter_;
  // All by the JSON text of an id. Each side numbers its own requests.
  std::map<std::string, Call> calls_;
  Recent<bool> cancelled_;     // the server may still answer these
  Recent<std::string> asked_;  // the methods of the server's open requests
};

}  // namespace interlock::mcp
