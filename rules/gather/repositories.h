// What a call has to do with the workspace's own repositories, and with sending its files anywhere else.
#pragma once

#include "model/tool_call.h"
#include "rules/facts/facts.h"
#include "rules/policy/policy.h"

namespace interlock::rules {

// The repositories that `workspace` belongs to, as its files say now. A session keeps those that it began with.
Remotes remotes_of(const std::string& workspace, const std::string& home);

// Those that remotes with these addresses would be, by the user's settings for git and ssh.
Strings repositories_at(const Strings& addresses, const std::string& home);

// The one that a connection of git's addresses. Empty if it is none, or cannot be named.
std::string repository_of_connection(const Json& args, const Remotes& remotes);

// The repositories that a line may make remotes of.
Strings remotes_added_by(const Facts& facts);

struct Clone {
  std::string within;  // a folder that holds it
  std::string repository;
};
std::vector<Clone> clones_made_by(const Facts& facts);

// Gives the part of a connection, or of a tool whose rules name an `audience`, its repository and what it does there.
void name_repository(const ToolCall& call, const std::vector<const Rule*>& applicable, Facts& facts);

// Leaves `contribute` and `fetch` only to parts that surely address one of the workspace's own repositories, and
// gives `upload` to those that have files in hand for anywhere else.
void note_repositories(const Policy& policy, const ToolCall& call, Facts& facts);

}  // namespace interlock::rules
