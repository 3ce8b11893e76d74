// The person at this terminal, and their key.
#pragma once

#include <optional>
#include <string>

#include "approvals/people/key_file.h"
#include "base/time/time.h"
#include "cli/command.h"

namespace interlock::cli {

std::vector<Parameter> voter_parameters();

// In the home for its own user; for anyone else, in their own ~/.interlock, apart for each log.
std::string key_path(const Invocation& given, const Json& me, const std::string& name);
// From --passphrase-file, or else typed unseen.
Result<std::string> read_passphrase(const Invocation& given, const std::string& option, std::string_view prompt);
// Typed twice, or from --passphrase-file.
Result<std::string> new_passphrase(const Invocation& given);

class Voter {
 public:
  // Asks for the key's passphrase, if it has one.
  static Result<Voter> sign_in(const Invocation& given);
  // The same without a daemon to say who this is.
  static Result<Voter> unlock(const Invocation& given, const std::string& name, const std::string& path);

  const std::string& name() const { return name_; }
  const SecretKey& seed() const { return seed_; }
  std::string public_key() const { return to_base64(bytes_of(key_.public_key())); }
  // Adds `key` and `signature` to `params`.
  Json sign(std::string_view statement, Json params) const;
  // The parameters of a signed vote on the request that was `shown`.
  Json vote(const Json& shown, bool approve, const Json& grant = {}) const;

 private:
  Voter(std::string name, const SecretKey& seed) : name_(std::move(name)), seed_(seed), key_(seed) {}

  std::string name_;
  SecretKey seed_;
  SigningKey key_;
};

constexpr Millis kUsualGrant = kDay;
Json grant_until(std::string_view kind, std::string_view scope, Millis until);

// What became of a vote, in a sentence.
std::string outcome_of_vote(const Json& cast);

}  // namespace interlock::cli
