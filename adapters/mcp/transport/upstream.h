// A server at a URL, and the headers of Streamable HTTP.
#pragma once

#include "adapters/mcp/message.h"
#include "adapters/mcp/options.h"
#include "net/curl/http_client.h"

namespace interlock::mcp {

using Headers = std::vector<net::Header>;

constexpr std::string_view kSessionHeader = "Mcp-Session-Id";
constexpr std::string_view kVersionHeader = "MCP-Protocol-Version";
constexpr std::string_view kResumeHeader = "Last-Event-ID";
constexpr std::string_view kEventsType = "text/event-stream";
constexpr std::string_view kJsonType = "application/json";

class Upstream {
 public:
  static Result<Upstream> open(const Options& options);

  // With the user's own headers, and no time limit.
  net::ClientRequest request(std::string method, Headers headers, std::optional<std::string> body = {}) const;

 private:
  net::ClientRequest base_;
};

// Empty if absent.
std::string value_of(const Headers& headers, std::string_view name);
// The protocol's own, and those whose names, in lower case, are among the words of `others`.
Headers protocol_headers(const Headers& all, std::string_view others);
// Leaves out an empty one.
Headers session_headers(const std::string& session, const std::string& version);
bool is_success(const net::ResponseHead& head);
bool is_event_stream(const net::ResponseHead& head);

// The headers that repeat parts of a request in the modern era. `definition` is that of the tool that it calls.
Headers mirrored_headers(const Message& request, const Json& definition);
// Fails if one of `given` says something other than `request`: a server might act on that, which was not judged.
Result<void> check_mirrored(const Headers& given, const Message& request, const Json& definition);

}  // namespace interlock::mcp
