// What git needs inside a sandbox so as not to harm what it cannot see there. Pure.
#pragma once

#include "base/text/text.h"
#include "sandbox/interface/environment.h"

namespace interlock::sandbox {

// The user's own attributes, which the sandbox's git settings put here.
constexpr const char* kUserAttributes = "/etc/interlock/gitattributes.user";

struct GitView {
  // The tracked files that are hidden, by the git folder of their repository and from its top. Unless git is told, it
  // commits their placeholders.
  std::map<std::string, Strings> hidden;
  // The `.git` files of live worktrees. Git prunes one that it does not find.
  Strings worktrees;

  bool operator==(const GitView&) const = default;
};

// By their paths inside.
std::map<std::string, std::string> git_view_files(const GitView& view, const std::string& user_attributes);

}  // namespace interlock::sandbox
