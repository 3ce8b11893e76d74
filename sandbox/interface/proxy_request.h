// What a sandbox asks of the proxy, and the company's proxy that it may have to go through. Pure.
#pragma once

#include "base/json/json.h"
#include "base/text/text.h"
#include "base/url/host.h"

namespace interlock::sandbox {

constexpr uint16_t kHttpPort = 80;

// A request to GitHub's API that has the user's login and no other. Of one that changes something, as much as could be
// read is given.
struct GitHubRequest {
  Json input;      // the body of a REST request
  Json mutations;  // those of a GraphQL request, each with its `name` and `input`
  Json nodes;      // by id, the `repository` that the server gave each node in those, and the name of a `label`
};

// What else is known of a request whose TLS the proxy has ended.
struct Inspected {
  Strings secrets;  // the names of those that it would carry
  bool read_only = false;
  std::string content_type;
  bool changes = false;  // it is made with the user's login, and changes something
  std::optional<GitHubRequest> github;
};

// One of a push's commands. An id is empty for a reference that does not exist then, or if it is not known.
struct RefUpdate {
  enum class Kind { advance, force, remove };
  std::string name;  // empty if it is not known
  std::string from;
  std::string to;
  Kind kind = Kind::force;

  bool may_lose_branch() const { return kind != Kind::advance && (name.empty() || name.starts_with("refs/heads/")); }
  bool moves_branch() const { return !from.empty() && name.starts_with("refs/heads/"); }
  bool operator==(const RefUpdate&) const = default;
};

// What is known of a connection whose git the daemon reads.
struct GitOperation {
  enum class Kind { fetch, push, sign };
  static constexpr std::string_view kSubmodule = "(a submodule)";  // as `remote`
  Kind kind = Kind::fetch;
  std::string repository;  // as a URL; for `sign`, the kind of object and its digest
  std::string remote;      // the workspace's name for it, if it has one
  bool uses_login = false;
  std::optional<Endpoint> alias;   // what the client called the server, by the user's settings for ssh
  std::vector<RefUpdate> updates;  // none while a push only asks what the server has
  std::string default_branch;      // empty if the server has not said
  std::vector<int64_t> begun;      // the decisions on this push's earlier steps
  bool has_options = false;        // a push option, with which some servers merge

  bool operator==(const GitOperation&) const = default;
};

// What a request is to a confined agent's model.
enum class ModelUse {
  none,
  own,      // it has the user's credential, or none is needed
  foreign,  // it has some other
  stray,    // it has none, or is for a path that the agent does not need
};

// An allowed connection is about to send more than the session's budget has room for.
struct Upload {
  uint64_t bytes = 0;  // that would then have been counted
  int64_t begun = 0;   // the decision that allowed the connection
};

// A connection that a sandbox wants.
struct ProxyRequest {
  Endpoint to;
  std::optional<Url> url;  // nothing for a tunnel
  std::string method;
  bool has_body = false;
  std::optional<Inspected> inspected;
  std::optional<GitOperation> git;
  bool is_host_port = false;  // it means the host's loopback
  bool is_published = false;  // it comes in, to a port that a command has published
  ModelUse model = ModelUse::none;
  std::optional<Upload> upload;
};

// A company's own proxy, through which connections to the outside go.
struct CompanyProxy {
  Endpoint endpoint;
  std::string authorization;  // the value of Proxy-Authorization, if any

  // [http://][USER:PASSWORD@]HOST:PORT. An error does not quote the text.
  static Result<CompanyProxy> parse(std::string_view text);
};

// Whether a no_proxy list, as curl reads one, exempts this host.
bool is_exempt(std::string_view no_proxy, const Host& host);

}  // namespace interlock::sandbox
