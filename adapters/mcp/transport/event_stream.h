// Server-sent events, as Streamable HTTP uses them: each event's data is one message.
#pragma once

#include "adapters/mcp/message.h"
#include "base/time/time.h"

namespace interlock::mcp {

struct StreamEvent {
  MessagePtr message;  // null in an event that only marks a place or keeps the stream alive
  std::optional<std::string> id;
  std::optional<Millis> retry;

  // The event again, with `data` on one line. It is written anew so that no reader can split it in another way.
  std::string text(std::string_view data) const;
};

class EventReader {
 public:
  explicit EventReader(std::function<void(StreamEvent)> deliver) : deliver_(std::move(deliver)) {}

  void add(std::string_view bytes);

 private:
  void add_to_line(std::string_view piece);
  void end_line();

  std::function<void(StreamEvent)> deliver_;
  MessageBuffer data_{Side::server};
  StreamEvent event_;
  std::string line_;  // of a data line, only its start
  bool in_data_ = false;
  bool is_message_ = true;
  bool after_return_ = false;
};

}  // namespace interlock::mcp
