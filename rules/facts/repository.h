// Repositories on a server, and which changes to one can be taken back. Pure.
#pragma once

#include "rules/text.h"

namespace interlock::rules {

// The repositories that a workspace belongs to.
struct Remotes {
  Strings repositories;
  Strings default_branches;

  // False for an empty list.
  bool include(const Strings& others) const;
  void fields(auto& f) { f.if_set("repositories", repositories, "default_branches", default_branches); }
  bool operator==(const Remotes&) const = default;
};

// "github.com/acme/shop", whichever way git spells its address. Empty for a local path, and for an address that
// programs might read in two ways.
std::string repository_at(std::string_view address);
// The same, from its parts.
std::string repository_at(std::string_view host, std::string_view path);

// Not a default branch, nor one that is usually released or deployed from, nor a name that is usually a tag's.
bool is_topic_branch(std::string_view name, const Strings& default_branches);

// Whether a comment or a label may tell a bot to approve, merge or deploy.
bool may_command_a_bot(std::string_view text);

// A request to GitHub's REST API, or to GitLab's with its project spelled as GitHub's.
struct ApiRequest {
  std::string repository;    // "acme/shop"; empty if it is about no one repository
  bool contributes = false;  // it opens, edits or comments on an issue or a pull request
  bool is_review = false;    // and then its body must not approve
};
ApiRequest read_api_request(std::string_view method, std::string_view target);

}  // namespace interlock::rules
