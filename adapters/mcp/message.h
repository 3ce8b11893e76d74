// One JSON-RPC message: the bytes that are forwarded, and the strict reading of them that is judged.
#pragma once

#include <memory>

#include "adapters/json_outline.h"

namespace interlock::mcp {

enum class Side { client, server };

// The client's limit is the daemon's own. A result is labelled in pieces, so it may be larger.
constexpr size_t max_message_bytes(Side sender) { return sender == Side::client ? 16 << 20 : 64 << 20; }

constexpr int kNotJson = -32700;
constexpr int kBadRequest = -32600;
constexpr int kInternalError = -32603;

struct Message {
  enum class Kind { request, notification, response };

  Kind kind = Kind::request;
  Json id;
  std::string method;
  Json json;
  std::string bytes;  // on one line
  // Why it cannot be judged. Then only `kind` and `id` are set, as far as they could be made out.
  std::string error;
  int error_code = kBadRequest;

  const Json& params() const { return json["params"]; }
  // The protocol version that each request of the modern era names; empty in the legacy era.
  const std::string& version() const { return params()["_meta"]["io.modelcontextprotocol/protocolVersion"].string(); }
};

using MessagePtr = std::shared_ptr<const Message>;

// Gathers the bytes of one message after another, in bounded memory.
class MessageBuffer {
 public:
  explicit MessageBuffer(Side sender) : sender_(sender) {}

  void add(std::string_view bytes);
  // Null if there was only white space.
  MessagePtr take();

 private:
  Side sender_;
  std::string bytes_;
  std::optional<adapters::JsonOutline> overflow_;
};

MessagePtr read_message(Side sender, std::string_view bytes);

std::string error_line(const Json& id, int code, std::string_view text, Json data = {});

}  // namespace interlock::mcp
