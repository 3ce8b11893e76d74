// The key of the person at this terminal.
#pragma once

#include "adapters/operator/voter.h"
#include "approvals/people/key_file.h"
#include "cli/command.h"

namespace interlock::cli {

Parameters voter_parameters();

struct KeyPlace {
  std::string approver;
  std::string path;
};
// Of the person whom that parameter names, or else of this user. It is in the home for the home's own user; for anyone
// else, in their own ~/.interlock, apart for each log.
Result<KeyPlace> find_key(const Invocation& given, const std::string& parameter);

// From the file that `option` names, or else typed unseen.
Result<std::string> read_passphrase(const Invocation& given, const std::string& option, std::string_view prompt);
bool wants_passphrase(const Invocation& given);
// Under a new passphrase, if one is wanted. That is typed twice, or comes from --passphrase-file.
Result<approvals::KeyFile> make_key_file(const Invocation& given, const SecretKey& seed);

// Both ask for the key's passphrase, if it has one. The first asks the daemon who this is.
Result<adapters::Voter> sign_in(const Invocation& given);
Result<adapters::Voter> unlock(const Invocation& given, const KeyPlace& key);

}  // namespace interlock::cli
