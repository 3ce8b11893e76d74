#include "model/people/roster.h"

#include "base/crypto/crypto.h"

namespace interlock {
namespace {

constexpr size_t kMaxPlainNameBytes = 64;
constexpr size_t kKeyIdDigits = 10;

ApproverKey key_from(const Json& json) {
  return {json["key"].string(),         json["kind"].string(),
          json["label"].string(),       static_cast<uid_t>(json["holder"].integer()),
          json["passphrase"].boolean(), json["revoked"].boolean(),
          json["enrolled"].string()};
}

Json key_json(const ApproverKey& key) {
  return Json::object({{"id", key.id()},
                       {"key", key.public_key},
                       {"kind", key.kind},
                       {"label", key.label},
                       {"holder", key.holder},
                       {"passphrase", key.passphrase},
                       {"revoked", key.revoked},
                       {"enrolled", key.enrolled}});
}

void take_details(const Json& json, Approver& person) {
  person.user = json["user"].is_integer() ? std::optional(static_cast<uid_t>(json["user"].integer())) : std::nullopt;
  person.roles = json["roles"].strings();
  person.groups = json["groups"].strings();
}

}  // namespace

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) { return (is_alnum(c) && lower(c) == c) || contains("._@-", c); };
  return !name.empty() && name.size() <= kMaxPlainNameBytes && is_alnum(name[0]) && std::ranges::all_of(name, is_plain);
}

std::string ApproverKey::id() const { return to_hex(sha256({public_key})).substr(0, kKeyIdDigits); }

const ApproverKey* Approver::live_key(std::string_view public_key) const {
  const auto found = std::ranges::find(keys, public_key, &ApproverKey::public_key);
  return found == keys.end() || found->revoked ? nullptr : &*found;
}

Json Approver::json() const {
  Json json =
      Json::object({{"name", name}, {"roles", roles}, {"groups", groups}, {"keys", json_array(keys, key_json)}});
  return user ? json.set("user", *user) : json;
}

Approver Approver::from(const Json& json) {
  Approver person{json["name"].string()};
  take_details(json, person);
  for (const Json& key : json["keys"].items()) person.keys.push_back(key_from(key));
  return person;
}

const Approver* Roster::apply(const Json& envelope) {
  const std::string& kind = envelope["kind"].string();
  if (kind != "enrol" && kind != "revoke") return nullptr;
  const std::string& name = envelope["approver"].string();
  const auto known = std::ranges::find(people_, name, &Approver::name);
  Approver& person = known != people_.end() ? *known : people_.emplace_back(Approver{name});
  const Json* key = envelope.find("key");
  if (kind == "revoke") {
    if (key == nullptr) take_details(Json(), person);
    for (ApproverKey& own : person.keys) own.revoked = own.revoked || key == nullptr || key->string() == own.public_key;
  } else if (key != nullptr) {
    person.keys.push_back(key_from(Json(envelope).set("kind", envelope["key_kind"]).set("enrolled", envelope["time"])));
  } else {
    take_details(envelope, person);
  }
  return &person;
}

template <typename Test>
const Approver* Roster::find(Test test) const {
  const auto found = std::ranges::find_if(people_, [&](const Approver& one) { return !one.is_revoked() && test(one); });
  return found == people_.end() ? nullptr : &*found;
}

const Approver* Roster::named(std::string_view name) const {
  return find([wanted = lower(name)](const Approver& one) { return lower(one.name) == wanted; });
}

const Approver* Roster::of_user(uid_t user) const {
  return find([&](const Approver& one) { return one.user == user; });
}

const Approver* Roster::holder_of(std::string_view public_key) const {
  return find([&](const Approver& one) { return one.live_key(public_key) != nullptr; });
}

}  // namespace interlock
