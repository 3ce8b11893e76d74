// Who is asking, whether for an agent or as an operator. The way that a request comes by proves this, and none of its
// parameters can set it. Another way to sign in is another kind of principal.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <variant>

namespace interlock {

class Principal {
 public:
  // Nobody, as for a session that is read from the database.
  Principal() = default;
  // Proved by the credentials of a Unix socket's other end.
  static Principal local_user(uid_t user) { return Principal(user); }
  // Proved by a signature, as a browser gives one.
  static Principal key_holder(std::string public_key) { return Principal(std::move(public_key)); }

  // Each is empty for a principal of another kind.
  std::optional<uid_t> user() const {
    const uid_t* id = std::get_if<uid_t>(&identity_);
    return id != nullptr ? std::optional(*id) : std::nullopt;
  }
  std::string_view key() const {
    const std::string* public_key = std::get_if<std::string>(&identity_);
    return public_key != nullptr ? *public_key : std::string_view();
  }

 private:
  using Identity = std::variant<std::monostate, uid_t, std::string>;
  explicit Principal(Identity identity) : identity_(std::move(identity)) {}

  Identity identity_;
};

}  // namespace interlock
