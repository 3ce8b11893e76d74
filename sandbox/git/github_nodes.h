// Which repository each of GitHub's node ids belongs to, as the server's own answers have shown. A mutation names its
// subject only by such an id. Pure.
#pragma once

#include <map>

#include "sandbox/git/graphql.h"
#include "sandbox/interface/proxy_request.h"

namespace interlock::sandbox::git {

class GitHubNodes {
 public:
  // The sandbox wrote the query, and may give any field the key "id", or go from its own repository to another. So an
  // id counts only if the query's real fields lead to it from a repository, through what that repository contains.
  void learn(const Endpoint& server, const GraphQl& query, std::string_view answer);
  GitHubRequest describe(const Endpoint& server, const GraphQl& mutation) const;

 private:
  struct Node {
    std::string repository;  // "acme/shop"
    std::string label;       // its name, if it is one
  };
  struct Place {
    std::string server;
    std::string repository;
    bool is_label = false;
  };

  std::string repository_of(const std::string& server, const GraphQl::Field& root, bool is_mutation) const;
  void learn_within(const Place& place, const std::vector<GraphQl::Field>& fields, const Json& value);
  void add_known(const std::string& server, const Json& input, Json& known) const;

  std::map<std::pair<std::string, std::string>, Node> nodes_;  // by server and id
};

}  // namespace interlock::sandbox::git
