#include "engine/sessions/file_labels.h"

#include <array>

#include "engine/sessions/file_identities.h"

namespace interlock::engine {
namespace {

constexpr size_t kPartBytes = 8;
// A command that was only checked may take this long to write its file.
constexpr Millis kTimeToWrite = 10 * kMinute;
constexpr int kMaxLatest = 64;
constexpr std::string_view kContext = "interlock stain v1";

}  // namespace

Result<void> FileLabelStore::migrate(Database& database) {
  static constexpr std::array kTables = {
      "CREATE TABLE stains(key BLOB PRIMARY KEY, data INTEGER NOT NULL, untrusted INTEGER NOT NULL, "
      "sealed_path BLOB NOT NULL) WITHOUT ROWID",
      R"sql(
        ALTER TABLE stains ADD COLUMN time INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX stains_by_time ON stains(time);
        CREATE TABLE stained_files(inode INTEGER, born INTEGER, name INTEGER, data INTEGER NOT NULL,
          untrusted INTEGER NOT NULL, PRIMARY KEY(inode, born, name)) WITHOUT ROWID;
      )sql"};
  return database.migrate("stains", kTables);
}

// A keyed digest for each part of the path, in a row. So the database shows no name, and a folder is still a range.
Result<std::string> FileLabelStore::key_of(const std::string& path) {
  TRY_SET(const SecretKey system, log_.key(audit::kSystemKey));
  const SecretKey secret = system.derive("stain paths");
  std::string key;
  for (const std::string_view part : split(path, '/')) {
    if (part.empty()) continue;
    const uint64_t digest = secret.short_digest(part);
    for (size_t byte = 0; byte < kPartBytes; ++byte) key += static_cast<char>(digest >> (8 * byte));
  }
  return key;
}

Result<bool> FileLabelStore::has_any() {
  TRY_SET(const int64_t any,
          log_.database().number("SELECT EXISTS(SELECT 1 FROM stains) OR EXISTS(SELECT 1 FROM stained_files)"));
  return any != 0;
}

Result<sandbox::FileLabels> FileLabelStore::select(std::string_view condition, Database::Values values) {
  TRY_SET(const SecretKey secret, log_.key(audit::kSystemKey));
  sandbox::FileLabels stains;
  TRY(log_.database().each(fmt::format("SELECT sealed_path, data, untrusted FROM stains WHERE {}", condition), values,
                           [&](const Row& row) -> Result<bool> {
                             const std::optional<std::string> name = secret.open(row.bytes(0), kContext);
                             if (!name) return unavailable("what is stored of a file's labels was altered");
                             stains[*name] = {static_cast<int>(row.integer(1)), static_cast<int>(row.integer(2))};
                             return true;
                           }));
  return stains;
}

Result<sandbox::FileLabels> FileLabelStore::by_path(const std::string& path) {
  TRY_SET(const std::string first, key_of(path));
  const std::string last = first + std::string(2 * kPartBytes, '\xff');
  return select("key BETWEEN ? AND ?", {Blob{first}, Blob{last}});
}

Result<sandbox::FileLabels> FileLabelStore::within(const std::string& path, size_t entries) {
  TRY_SET(sandbox::FileLabels stains, by_path(path));
  TRY_SET(const FileIdentities::Found found, FileIdentities(log_).within(path, entries));
  for (const auto& [name, marks] : found.stains) stains[name].add(marks);
  if (found.unseen.any()) stains[path].add(found.unseen);
  return stains;
}

Result<sandbox::FileLabels> FileLabelStore::stored_within(const std::string& path) {
  TRY_SET(sandbox::FileLabels stains, by_path(path));
  TRY_SET(const sandbox::Labels own, FileIdentities(log_).own(path));
  if (own.any()) stains[path].add(own);
  return stains;
}

Result<sandbox::Labels> FileLabelStore::of(const std::string& path) {
  TRY_SET(const std::string key, key_of(path));
  TRY_SET(sandbox::Labels marks, FileIdentities(log_).of(path));
  for (size_t size = kPartBytes; size <= key.size(); size += kPartBytes) {
    TRY_SET(const std::optional<Row> row, log_.database().first("SELECT data, untrusted FROM stains WHERE key = ?",
                                                                {Blob{std::string_view(key).substr(0, size)}}));
    if (row) marks.add({static_cast<int>(row->integer(0)), static_cast<int>(row->integer(1))});
  }
  return marks;
}

Result<void> FileLabelStore::apply(const sandbox::FileLabels& changes) {
  TRY_SET(const SecretKey secret, log_.key(audit::kSystemKey));
  FileIdentities identities(log_);
  for (const auto& [path, marks] : changes) {
    if (marks.any()) continue;
    TRY_SET(const std::string key, key_of(path));
    TRY(log_.database().run("DELETE FROM stains WHERE key = ?", {Blob{key}}));
    TRY(identities.forget(path));
  }
  // After those, since forgetting a folder reaches the files in it.
  for (const auto& [path, marks] : changes) {
    if (!marks.any()) continue;
    TRY_SET(const std::string key, key_of(path));
    const std::string sealed = secret.seal(path, kContext);
    TRY(log_.database().run(
        "INSERT INTO stains VALUES(?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET data = max(data, ?2), "
        "untrusted = max(untrusted, ?3), time = ?5",
        {Blob{key}, marks.data, marks.untrusted, Blob{sealed}, log_.now()}));
    TRY(identities.remember(path, marks));
  }
  return {};
}

Result<void> FileLabelStore::identify_latest() {
  TRY_SET(const sandbox::FileLabels latest,
          select("time >= ? ORDER BY time DESC LIMIT ?", {log_.now() - kTimeToWrite, kMaxLatest}));
  FileIdentities identities(log_);
  for (const auto& [path, marks] : latest) TRY(identities.remember(path, marks));
  return {};
}

Result<void> FileLabelStore::identify_since(Millis time) {
  TRY_SET(const sandbox::FileLabels since, select("time >= ?", {time}));
  FileIdentities identities(log_);
  for (const auto& [path, marks] : since) {
    TRY(identities.remember(path, marks));
    TRY(identities.remember_beneath(path, marks));
  }
  return {};
}

Result<void> FileLabelStore::identify_unidentified() {
  TRY_SET(const int64_t any, log_.database().number("SELECT 1 FROM stains WHERE time = 0 LIMIT 1"));
  TRY(identify_since(any != 0 ? 0 : log_.now() - kTimeToWrite));
  return log_.database().run("UPDATE stains SET time = 1 WHERE time = 0");
}

Result<void> FileLabelStore::record(const Session& session, const sandbox::FileLabels& changes) {
  if (changes.empty()) return {};
  TRY(Sessions(log_).record(session, "file_labels", Json::object({{"files", changes.size()}}),
                            Json::object({{"files", to_json(changes)}})));
  return apply(changes);
}

Json to_json(const sandbox::FileLabels& stains) {
  return json_array(stains, [](const auto& stain) {
    return Json::object({{"path", stain.first}, {"data", stain.second.data}, {"untrusted", stain.second.untrusted}});
  });
}

}  // namespace interlock::engine
