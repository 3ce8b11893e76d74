// An approver whose key is unlocked.
#pragma once

#include "adapters/operator/queue.h"
#include "base/crypto/crypto.h"

namespace interlock::adapters {

class Voter {
 public:
  Voter(std::string name, const SecretKey& seed) : name_(std::move(name)), seed_(seed), key_(seed) {}

  const std::string& name() const { return name_; }
  const SecretKey& seed() const { return seed_; }
  std::string public_key() const { return to_base64(bytes_of(key_.public_key())); }

  // Adds `key` and `signature` to `params`.
  Json sign(std::string_view statement, Json params) const {
    return params.set("key", public_key()).set("signature", to_base64(key_.sign(statement)));
  }

  // The parameters of a signed vote.
  Json vote(const ShownRequest& shown, bool approve, const std::optional<record::GrantTerms>& grant = {}) const {
    Json params = sign(Vote{name_, approve, grant}.statement(shown.ballot), Json().set("id", shown.id));
    return grant ? params.set("grant", codec::write(*grant)) : params;
  }

 private:
  std::string name_;
  SecretKey seed_;
  SigningKey key_;
};

}  // namespace interlock::adapters
