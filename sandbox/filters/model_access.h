// Which requests are a confined agent's own to its model. Those are always let through, so they must not be a way out:
// they go only to the paths that the agent needs, and only as the user. Pure.
#pragma once

#include "base/json/json.h"
#include "net/http/http.h"
#include "sandbox/interface/credential.h"
#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox {

class ModelAccess {
 public:
  // Fails for an address that is no HTTP URL.
  static Result<ModelAccess> of(const AgentProfile& profile);

  // With the spelling of its host that the agent was given. Nothing if no endpoint is there.
  std::optional<Url> server_at(const Endpoint& to) const;
  std::vector<Url> servers() const;
  // Whether a request to this server that is for no endpoint is an ordinary one.
  bool is_shared(const Endpoint& server) const;
  // With the credentials of all that it is for, since two of an agent's providers may have one address.
  std::optional<ModelEndpoint> endpoint_for(const Url& request) const;
  bool is_refresh(const Url& request) const;

 private:
  std::vector<std::pair<Url, ModelEndpoint>> endpoints_;
  std::optional<Url> refresh_;
};

// Takes out the cookies, and cuts each header that has a stand-in down to its placeholder. Returns whose the request
// is.
ModelUse identify_request(net::MessageHead& head, const Url& url, const Credentials& held);

// The body of a request for new tokens, with `token` in it. Nothing unless it asks to refresh the login that is held.
std::optional<std::string> with_refresh_token(std::string_view body, const std::string& token);

}  // namespace interlock::sandbox
