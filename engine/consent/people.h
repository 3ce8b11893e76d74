// Enrolling and revoking people and their keys. Each change is a record. For the journal's thread alone.
#pragma once

#include "engine/state/store.h"

namespace interlock::engine {

// Gives the daemon's own user every role and, once, a key in the home.
Result<void> enrol_owner(Store& store);

struct NewKey {
  std::string approver;
  std::string public_key;
  std::string kind;
  std::string label;
  bool passphrase = false;
  std::string replaces;  // a key of the same person's, which is revoked
};
// `holder` is the user who sent it.
Result<Json> enrol_key(Store& store, const Approver& by, uid_t holder, const NewKey& key);

// What is left out stays as it was, or for a new person is the role `approve` alone.
struct PersonChange {
  std::string name;
  std::optional<Strings> roles;
  std::optional<Strings> groups;
  std::optional<uid_t> user;
  std::optional<NewKey> key;  // enrolled with them, unless they have it, so that a refusal of either changes nothing
};
Result<Json> enrol_person(Store& store, const Approver& by, const PersonChange& change);

// One key, by its id; or with none, the person and all their keys. The answer counts the consent that this `ended`.
Result<Json> revoke_approver(Store& store, const Approver& by, const std::string& name, const std::string& key_id);

// With only their live keys.
Json person_view(Approver person);
// Those who are not revoked. Each key says what it has signed that is still `in_force`.
Result<Json> list_people(Store& store, const Approver& by);

}  // namespace interlock::engine
