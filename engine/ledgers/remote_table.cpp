#include "engine/ledgers/remote_table.h"

#include "base/text/path.h"
#include "rules/text.h"

namespace interlock::engine {

Result<void> RemoteTable::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE remotes(digest BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE default_branches(folder BLOB PRIMARY KEY, sealed BLOB NOT NULL) WITHOUT ROWID;
  )sql"};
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

Result<bool> RemoteTable::was_cloned(const std::string& folder, const std::string& repository) {
  for (std::string within = folder;; within = parent_path(within)) {
    TRY_SET(const bool was, is_own("cloned in " + within, repository));
    if (was || within.size() <= 1) return was;
  }
}

Result<void> RemoteTable::add_clone(const std::string& within, const std::string& repository) {
  return add_own("cloned in " + within, repository);
}

Result<Strings> RemoteTable::add_default_branches(const std::string& folder, const Strings& branches) {
  constexpr size_t kMaxBranches = 32;
  TRY_SET(const Digest digest, digest_of(folder, ""));
  TRY_SET(const SecretKey key, log_.key(audit::kSystemKey));
  const std::string context = "interlock default branches v1\n" + to_hex(digest);
  TRY_SET(const std::optional<Row> row,
          database_.first("SELECT sealed FROM default_branches WHERE folder = ?", {Blob{bytes_of(digest)}}));
  const std::optional<std::string> stored = row ? key.open(row->bytes(0), context) : std::string();
  if (!stored) return unavailable("what is stored of the repository in {} was altered", folder);
  Strings all = rules::tokens(*stored, "\n");
  const size_t known = all.size();
  rules::add_each_once(all, branches);
  if (all.size() > known && all.size() <= kMaxBranches) {
    const std::string sealed = key.seal(join(all, "\n"), context);
    TRY(database_.run("INSERT OR REPLACE INTO default_branches VALUES(?, ?)", {Blob{bytes_of(digest)}, Blob{sealed}}));
  }
  return all;
}

}  // namespace interlock::engine
