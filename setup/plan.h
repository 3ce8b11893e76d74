// What `init` and `init --undo` would change, worked out before anything is written.
#pragma once

#include "model/home.h"
#include "setup/clients.h"
#include "setup/packages.h"

namespace interlock::setup {

struct Change {
  std::string path;
  std::optional<std::string> before;  // none if there is no file
  std::optional<std::string> after;
};

// MCP settings often hold tokens, and this output may be kept or pasted.
Strings masked_diff(const Change& change);

struct Plan {
  std::vector<Change> changes;
  Strings notes;
  Strings refusals;  // files that are left as they are, and why
  Strings next_steps;
  // For each file, what has been added to it by this run and earlier ones.
  Json receipts;
};

struct InitOptions {
  std::vector<Client> clients;
  std::string program;  // how they are to start `interlock`
  bool hooks = true;
  bool watch = false;                     // the mode of a new policy
  std::optional<hooks::Options> options;  // none to keep those that a hook has
  PackageSources packages;
};

// Under a system daemon the home is another user's, and so is the policy.
bool is_own_home(const Home& home);

Result<Plan> plan_init(const Home& home, const InitOptions& wanted);
// The policy goes too, if `is_whole`.
Result<Plan> plan_undo(const Home& home, const std::vector<Client>& clients, bool is_whole);

// Returns the folder that has the old files, if there were any.
Result<std::string> apply_plan(const Home& home, Plan plan);

// By path. Empty before the first `init`.
Result<Json> read_receipts(const Home& home);
std::string fingerprint(std::string_view text);

}  // namespace interlock::setup
