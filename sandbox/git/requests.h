// What a sandbox asks of a git server, over ssh or HTTP, or of GitHub's API. Pure.
#pragma once

#include "net/http/http.h"
#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox::git {

// Each part is safe as an argument of ssh, in its settings' tokens, and within single quotes on the server.
struct SshRequest {
  std::string user;  // empty, as the port may be, to leave it to the user's settings
  std::string host;
  std::string port;
  GitOperation::Kind kind = GitOperation::Kind::fetch;
  std::string path;
  bool wants_version_2 = false;

  // From the fields of `BrokerMessage::ssh`.
  static Result<SshRequest> parse(const Strings& fields);
  // With the host as it was written.
  std::string url() const;
};

// A request of git's smart HTTP protocol.
struct HttpStep {
  GitOperation::Kind kind = GitOperation::Kind::fetch;
  Url repository;
  bool has_commands = false;  // its body is a push
};

// Nothing for any other request. One that a server might take for a push, and that is not as git sends one, is refused.
Result<std::optional<HttpStep>> read_http_step(const net::MessageHead& head, const Url& url);

// Takes the body out of a response as its bytes arrive.
class ResponseBody {
 public:
  // Fails for a response that is malformed or no success, and for bytes past its end.
  Result<std::string> body_in(std::string_view bytes);

 private:
  std::unique_ptr<net::MessageReader> reader_ = net::MessageReader::of(net::MessageReader::Kind::response);
  std::string unread_;
  bool has_head_ = false;
};

// The host and path of a remote's address in any of git's spellings, so that equal ones mean one repository.
std::string repository_key(std::string_view address);

struct ApiEffect {
  bool changes = false;
  std::optional<GitOperation> push;  // that would do as much to a repository's references
};

// Whether `effect_of` needs the request's body.
bool is_graphql(const Url& url);
// Of a request to GitHub's API. Whatever it leaves open, such as whether a reference only advances, is taken at its
// worst.
ApiEffect effect_of(std::string_view method, const Url& url, std::string_view body);

}  // namespace interlock::sandbox::git
