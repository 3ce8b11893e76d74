// What MCP's messages mean to the rules: which must be judged, as what, and what has to be remembered for that.
#pragma once

#include "adapters/mcp/bounded_map.h"
#include "adapters/mcp/gate.h"
#include "adapters/mcp/message.h"

namespace interlock::mcp {

class Classifier {
 public:
  Classifier(Gate& gate, const Options& options) : gate_(gate), options_(options) {}

  // Each gives what must be allowed before the message goes on, which may be nothing.
  Checks about_client_request(const Message& request);
  Checks about_server_request(const std::string& method, const Json& params) const;
  Checks about_input_requests(const Json& result) const;
  // `method` is that of the server's request, or empty if that is not known.
  Checks about_reply(const std::string& method, const Json& result);

  // From a result, before it is released. `call_id` is that of the request's decision, if it had one.
  void learn(const Message& request, const std::string& call_id, const Json& result);

  // The allowed call whose task `params` name, or nothing.
  std::string call_of_task(const Json& params) const;
  const Json& definition_of(const std::string& tool) const;

 private:
  struct Tool {
    Json definition;
    uint64_t listing = 0;
  };

  Check about_method(std::string_view method, Json args) const;
  Check about_request_itself(const Message& request) const;
  void learn_tools(const Message& request, const Json& result);

  Gate& gate_;
  const Options& options_;
  // Never forgotten, or a server could hide a change behind a flood of other tools.
  std::map<std::string, Tool> tools_;
  uint64_t listing_ = 0;
  BoundedMap<bool> resources_;
  BoundedMap<std::string> tasks_;
  BoundedMap<std::string> unfinished_;  // calls that wait for the client's input
};

}  // namespace interlock::mcp
