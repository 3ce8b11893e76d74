#include "engine/ledgers/remote_table.h"

namespace interlock::engine {

Result<void> RemoteTable::migrate() {
  static constexpr std::array kSteps = {"CREATE TABLE remotes(digest BLOB PRIMARY KEY) WITHOUT ROWID"};
  return database_.migrate("remotes", kSteps);
}

Result<Digest> RemoteTable::digest_of(const std::string& folder, const std::string& repository) {
  TRY_SET(const SecretKey system, log_.key(audit::kSystemKey));
  return system.derive("git remotes").digest(repository + "\n" + folder);
}

Result<bool> RemoteTable::is_own(const std::string& folder, const std::string& repository) {
  TRY_SET(const Digest digest, digest_of(folder, repository));
  TRY_SET(const int64_t rows,
          database_.number("SELECT count(*) FROM remotes WHERE digest = ?", {Blob{bytes_of(digest)}}));
  return rows > 0;
}

Result<void> RemoteTable::add_own(const std::string& folder, const std::string& repository) {
  TRY_SET(const Digest digest, digest_of(folder, repository));
  return database_.run("INSERT OR IGNORE INTO remotes VALUES(?)", {Blob{bytes_of(digest)}});
}

}  // namespace interlock::engine
