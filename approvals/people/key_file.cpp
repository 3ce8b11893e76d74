#include "approvals/people/key_file.h"

#include <sys/stat.h>

#include "base/os/files.h"
#include "base/text/decode.h"
#include "base/text/path.h"
#include "model/people/roster.h"

namespace interlock::approvals {
namespace {

constexpr int kKeyFileVersion = 1;
constexpr size_t kMaxKeyFileBytes = 4096;
constexpr std::string_view kSealContext = "interlock approver key v1";

std::string public_key_of(const SecretKey& seed) { return to_base64(bytes_of(SigningKey(seed).public_key())); }

Result<SecretKey> stretch(std::string_view passphrase, std::string_view salt) {
  const std::optional<SecretKey> key = SecretKey::from_passphrase(passphrase, salt);
  if (!key) return unavailable("the key file is damaged, or there are not 64 MiB of memory to open it with");
  return *key;
}

}  // namespace

std::string KeyFile::path_in(const std::string& home, std::string_view name) {
  return fmt::format("{}/keys/approvers/{}.key", home, is_plain_name(name) ? std::string(name) : to_hex(name));
}

Result<KeyFile> KeyFile::make(const SecretKey& seed, std::string_view passphrase) {
  Json content = Json::object({{"v", kKeyFileVersion}, {"key", public_key_of(seed)}});
  if (passphrase.empty()) return KeyFile(content.set("seed", to_base64(seed.bytes())));
  const std::string salt = random_bytes(SecretKey::kSaltBytes);
  TRY_SET(const SecretKey lock, stretch(passphrase, salt));
  return KeyFile(content.set("salt", to_base64(salt)).set("seed", to_base64(lock.seal(seed.bytes(), kSealContext))));
}

Result<KeyFile> KeyFile::read(const std::string& path) {
  TRY_SET(const std::string bytes, read_file(path, kMaxKeyFileBytes));
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || (status.st_mode & 077) != 0) {
    return unavailable("other users can reach {}; close it with chmod 600, or replace the key", path);
  }
  TRY_SET(const std::string text, decode_text(bytes, path));
  const Json content = Json::parse(text).value_or(Json());
  if (content["v"].integer() > kKeyFileVersion) return unavailable("{} is of a later version; upgrade Interlock", path);
  if (!content["key"].is_string() || !content["seed"].is_string()) {
    return unavailable("{} is not an approver's key; remove it, and make one with `interlock approvers key`", path);
  }
  return KeyFile(content);
}

Result<void> KeyFile::write(const std::string& path) const {
  TRY(make_folders(parent_path(path)));
  return write_file_durably(path, content_.dump() + "\n");
}

Result<SecretKey> KeyFile::unlock(std::string_view passphrase) const {
  std::optional<std::string> bytes = from_base64(content_["seed"].string());
  if (bytes && has_passphrase()) {
    TRY_SET(const SecretKey lock, stretch(passphrase, from_base64(content_["salt"].string()).value_or("")));
    bytes = lock.open(*bytes, kSealContext);
    if (!bytes) return unavailable("that is not the key's passphrase");
  }
  const std::optional<SecretKey> seed = SecretKey::from(bytes.value_or(""));
  if (!seed || public_key_of(*seed) != public_key()) return unavailable("the key file is damaged; replace the key");
  return *seed;
}

}  // namespace interlock::approvals
