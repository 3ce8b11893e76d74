// An approver's signing key, as it is kept on disk.
#pragma once

#include "base/crypto/crypto.h"
#include "base/json/json.h"

namespace interlock::approvals {

class KeyFile {
 public:
  // Where the key of the approver `name` is, under a folder that is laid out as a home.
  static std::string path_in(const std::string& home, std::string_view name);
  // With an empty passphrase, only the file's permissions protect it.
  static Result<KeyFile> make(const SecretKey& seed, std::string_view passphrase);
  // Refuses a file that other users can read, since votes say who could have used the key.
  static Result<KeyFile> read(const std::string& path);
  Result<void> write(const std::string& path) const;

  const std::string& public_key() const { return content_["key"].string(); }
  bool has_passphrase() const { return !content_["salt"].is_null(); }
  Result<SecretKey> unlock(std::string_view passphrase) const;

 private:
  explicit KeyFile(Json content) : content_(std::move(content)) {}

  Json content_;
};

}  // namespace interlock::approvals
