#include "net/http/http.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/text/text.h"

namespace interlock::net {
namespace {

namespace http = boost::beast::http;

template <bool IsRequest>
class BeastReader final : public MessageReader, private http::basic_parser<IsRequest> {
  using Parser = http::basic_parser<IsRequest>;
  using Code = boost::system::error_code;
  using Text = boost::beast::string_view;

 public:
  explicit BeastReader(bool skips_body) {
    Parser::header_limit(kMaxFramingBytes);
    Parser::body_limit(boost::none);
    Parser::skip(skips_body);
  }

  Result<std::optional<MessageHead>> read_head(std::string& input) override {
    const size_t end = input.find("\r\n\r\n", std::exchange(searched_, std::max<size_t>(input.size(), 3) - 3));
    const size_t size = end == input.npos ? input.size() : end + 4;
    if (size > kMaxFramingBytes) return invalid("its head is over {} bytes", kMaxFramingBytes);
    if (end == input.npos) return std::optional<MessageHead>();
    Code error;
    const size_t used = Parser::put(boost::asio::const_buffer(input.data(), size), error);
    if (error || used != size || !Parser::is_header_done()) return invalid("it is not HTTP/1 ({})", error.message());
    input.erase(0, size);
    for (const Header& header : head_.headers) {
      if (lower(header.name) != "transfer-encoding") continue;
      if (lower(header.value) != "chunked" || !head_.is_http_1_1)
        return invalid("it has a transfer encoding other than HTTP/1.1's chunked");
    }
    if (const auto length = Parser::content_length()) head_.length = *length;
    head_.has_body = !Parser::is_done();
    head_.keep_alive = Parser::keep_alive();
    return std::optional(std::move(head_));
  }

  Result<std::string> read_body(std::string& input) override {
    std::string_view rest = input;
    while (!Parser::is_done() && !rest.empty()) {
      // Beast 1.81 asserts that it is never shown less than this of an empty chunked body twice.
      if (Parser::chunked() && !has_chunks_ && rest.size() < kLastChunk.size()) break;
      Code error;
      const size_t used = Parser::put(boost::asio::const_buffer(rest.data(), rest.size()), error);
      rest.remove_prefix(used);
      if (error && error != http::error::need_more) return invalid("its body is malformed ({})", error.message());
      if (used > 0) continue;
      if (rest.size() > kMaxFramingBytes) return invalid("a chunk's header is over {} bytes", kMaxFramingBytes);
      break;
    }
    input.erase(0, input.size() - rest.size());
    return std::exchange(body_, "");
  }

  bool is_done() const override { return Parser::is_done(); }
  bool lasts_until_close() const override { return Parser::is_header_done() && Parser::need_eof(); }

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, Code& /*error*/) override {
    head_ = {.method = std::string(method), .target = std::string(target), .is_http_1_1 = version == 11};
  }
  void on_response_impl(int status, Text reason, int version, Code& /*error*/) override {
    head_ = {.status = status, .reason = std::string(reason), .is_http_1_1 = version == 11};
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, Code& /*error*/) override {
    if (!Parser::is_header_done()) head_.headers.push_back({std::string(name), std::string(value)});
  }
  void on_header_impl(Code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Code& /*error*/) override {}
  size_t on_body_impl(Text bytes, Code& /*error*/) override {
    body_.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Code& /*error*/) override { has_chunks_ = true; }
  size_t on_chunk_body_impl(uint64_t /*left*/, Text bytes, Code& error) override { return on_body_impl(bytes, error); }
  void on_finish_impl(Code& /*error*/) override {}

  MessageHead head_;
  std::string body_;
  size_t searched_ = 0;  // for the end of the head
  bool has_chunks_ = false;
};

}  // namespace

std::unique_ptr<MessageReader> MessageReader::of(Kind kind) {
  if (kind == Kind::request) return std::make_unique<BeastReader<true>>(false);
  return std::make_unique<BeastReader<false>>(kind == Kind::response_to_head);
}

std::string as_chunk(std::string_view bytes) {
  return bytes.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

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

std::string status_line(int status) {
  return fmt::format("HTTP/1.1 {} {}\r\n", status,
                     std::string_view(http::obsolete_reason(http::int_to_status(status))));
}

std::string text_response(int status, std::string_view body) {
  return fmt::format(
      "{}Content-Type: text/plain; charset=utf-8\r\nX-Content-Type-Options: nosniff\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status_line(status), body.size(), body);
}

}  // namespace interlock::net
