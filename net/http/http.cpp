#include "net/http/http.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/text/text.h"

namespace interlock::net {

namespace http = boost::beast::http;

Result<std::optional<RequestHead>> parse_request_head(std::string_view bytes) {
  http::request_parser<http::empty_body> parser;
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(UINT64_MAX);
  boost::system::error_code error;
  const size_t size = parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  if (error == http::error::need_more && bytes.size() <= kMaxHeadBytes) return std::optional<RequestHead>();
  if (error == http::error::need_more || error == http::error::header_limit) {
    return invalid("the request's head is over {} bytes", kMaxHeadBytes);
  }
  if (error) return invalid("that is not an HTTP request ({})", error.message());

  const auto& request = parser.get();
  // Servers differ on where such a body ends.
  if (request.count(http::field::transfer_encoding) != 0 && !parser.chunked()) {
    return invalid("the request has a transfer encoding other than chunked");
  }
  RequestHead head{std::string(request.method_string()), std::string(request.target()),
                   request.version() == 10 ? "HTTP/1.0" : "HTTP/1.1"};
  for (const auto& field : request)
    head.headers.push_back({std::string(field.name_string()), std::string(field.value())});
  if (!parser.chunked()) head.body_bytes = parser.content_length().value_or(0);
  head.size = size;
  return std::optional(std::move(head));
}

std::string RequestHead::text() const {
  std::string text = fmt::format("{} {} {}\r\n", method, target, version);
  for (const Header& header : headers) text += fmt::format("{}: {}\r\n", header.name, header.value);
  return text + "\r\n";
}

std::string text_response(int status, std::string_view body) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(status));
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, reason, body.size(), body);
}

}  // namespace interlock::net
