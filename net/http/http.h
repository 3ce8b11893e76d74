// HTTP/1 heads as plain structs. Beast does the parsing, inside http.cpp alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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

// A whole response with a text body, after which the connection closes.
std::string text_response(int status, std::string_view body);

}  // namespace interlock::net
