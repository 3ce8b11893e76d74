// HTTP/1 messages as plain structs. Beast parses them, and is seen only in http.cpp, since it is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/result.h"

namespace interlock::net {

constexpr size_t kMaxHeadBytes = 32 << 10;

struct Header {
  std::string name;
  std::string value;
};

struct RequestHead {
  std::string method;
  std::string target;
  std::string version;  // "HTTP/1.1"
  std::vector<Header> headers;
  std::optional<uint64_t> body_bytes;  // nothing if the body is chunked
  size_t size = 0;                     // of the head, in the bytes it was read from

  std::string text() const;
};

// Nothing if `bytes` do not hold the whole head yet.
Result<std::optional<RequestHead>> parse_request_head(std::string_view bytes);

std::string status_line(int status);
// A whole response with a text body, after which the connection closes.
std::string text_response(int status, std::string_view body);

struct MessageHead {
  std::string method;  // of a request, as is the next
  std::string target;
  int status = 0;  // of a response, as is the next
  std::string reason;
  bool is_http_1_1 = false;
  std::vector<Header> headers;
  std::optional<uint64_t> length;  // its Content-Length
  bool has_body = false;
  bool keep_alive = false;
};

// Reads one message as its bytes arrive, for a proxy that writes it out afresh. One whose end two programs might find
// in different places is refused. Chunk extensions and trailers are dropped. An error quotes nothing of the message,
// and nothing more can be read after one.
class MessageReader {
 public:
  enum class Kind { request, response, response_to_head };
  // Of a head, and of a chunk's header with any trailers.
  static constexpr size_t kMaxFramingBytes = 64 << 10;

  static std::unique_ptr<MessageReader> of(Kind kind);
  virtual ~MessageReader() = default;

  // Both take what they use from the front of `input`, and leave what belongs to the next message.
  // Nothing until all of the head is there.
  virtual Result<std::optional<MessageHead>> read_head(std::string& input) = 0;
  // After the head: as much more of the body as there is.
  virtual Result<std::string> read_body(std::string& input) = 0;

  virtual bool is_done() const = 0;
  // Whether it is the end of the connection that ends this body.
  virtual bool lasts_until_close() const = 0;
};

// `bytes` as one chunk. Nothing if there are none, since an empty chunk would end the body.
std::string as_chunk(std::string_view bytes);
constexpr std::string_view kLastChunk = "0\r\n\r\n";

}  // namespace interlock::net
