#include "engine/state/file_labels.h"

namespace interlock::engine {
namespace {

constexpr size_t kPartBytes = 8;
// A command that was only checked may take this long to write its file.
constexpr Millis kTimeToWrite = 10 * kMinute;
constexpr int kMaxLatest = 64;
constexpr std::string_view kContext = "interlock stain v1";

}  // namespace

Result<void> FileLabelTable::migrate() {
  static constexpr std::array kTables = {
      "CREATE TABLE stains(key BLOB PRIMARY KEY, data INTEGER NOT NULL, untrusted INTEGER NOT NULL, "
      "sealed_path BLOB NOT NULL) WITHOUT ROWID",
      R"sql(
        ALTER TABLE stains ADD COLUMN time INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX stains_by_time ON stains(time);
        CREATE TABLE stained_files(inode INTEGER, born INTEGER, name INTEGER, data INTEGER NOT NULL,
          untrusted INTEGER NOT NULL, PRIMARY KEY(inode, born, name)) WITHOUT ROWID;
      )sql",
      "CREATE TABLE lost_stains(key BLOB PRIMARY KEY, data INTEGER NOT NULL, untrusted INTEGER NOT NULL, "
      "time INTEGER NOT NULL) WITHOUT ROWID"};
  return database_.migrate("stains", kTables);
}

// A keyed digest for each part of the path, in a row. So the database shows no name, and a folder is still a range.
Result<std::string> FileLabelTable::key_of(const std::string& path) {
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

Result<bool> FileLabelTable::has_any() {
  TRY_SET(const int64_t any, database_.number("SELECT EXISTS(SELECT 1 FROM stains)"));
  return any != 0 ? Result<bool>(true) : identities_.has_any();
}

Result<sandbox::FileLabels> FileLabelTable::select(std::string_view condition, Database::Values values) {
  TRY_SET(const SecretKey secret, log_.key(audit::kSystemKey));
  sandbox::FileLabels file_labels;
  TRY(database_.each(fmt::format("SELECT sealed_path, data, untrusted FROM stains WHERE {}", condition), values,
                     [&](const Row& row) -> Result<bool> {
                       const std::optional<std::string> name = secret.open(row.bytes(0), kContext);
                       if (!name) return unavailable("what is stored of a file's labels was altered");
                       file_labels[*name] = {static_cast<int>(row.integer(1)), static_cast<int>(row.integer(2))};
                       return true;
                     }));
  return file_labels;
}

Result<sandbox::FileLabels> FileLabelTable::by_path(const std::string& path) {
  TRY_SET(const std::string first, key_of(path));
  const std::string last = first + std::string(2 * kPartBytes, '\xff');
  return select("key BETWEEN ? AND ?", {Blob{first}, Blob{last}});
}

Result<sandbox::FileLabels> FileLabelTable::within(const std::string& path, size_t entries) {
  TRY_SET(sandbox::FileLabels file_labels, by_path(path));
  TRY_SET(const FileIdentities::Found found, identities_.within(path, entries));
  for (const auto& [name, labels] : found.file_labels) file_labels[name].add(labels);
  if (found.unseen.any()) file_labels[path].add(found.unseen);
  return file_labels;
}

Result<sandbox::FileLabels> FileLabelTable::stored_within(const std::string& path) {
  TRY_SET(sandbox::FileLabels file_labels, by_path(path));
  TRY_SET(const sandbox::Labels own, identities_.own(path));
  if (own.any()) file_labels[path].add(own);
  return file_labels;
}

Result<sandbox::Labels> FileLabelTable::of(const std::string& path) {
  TRY_SET(const std::string key, key_of(path));
  TRY_SET(sandbox::Labels labels, identities_.of(path));
  for (size_t size = kPartBytes; size <= key.size(); size += kPartBytes) {
    TRY_SET(const std::optional<Row> row, database_.first("SELECT data, untrusted FROM stains WHERE key = ?",
                                                          {Blob{std::string_view(key).substr(0, size)}}));
    if (row) labels.add({static_cast<int>(row->integer(0)), static_cast<int>(row->integer(1))});
  }
  return labels;
}

Result<void> FileLabelTable::apply(const sandbox::FileLabels& changes) {
  TRY_SET(const SecretKey secret, log_.key(audit::kSystemKey));
  for (const auto& [path, labels] : changes) {
    if (labels.any()) continue;
    TRY_SET(const std::string key, key_of(path));
    TRY(
        database_.run("INSERT INTO lost_stains SELECT key, data, untrusted, ?2 FROM stains WHERE key = ?1 "
                      "ON CONFLICT DO UPDATE SET data = max(data, excluded.data), "
                      "untrusted = max(untrusted, excluded.untrusted), time = ?2",
                      {Blob{key}, log_.now()}));
    TRY(database_.run("DELETE FROM stains WHERE key = ?", {Blob{key}}));
    TRY(identities_.forget(path));
  }
  // After those, since forgetting a folder reaches the files in it.
  for (const auto& [path, labels] : changes) {
    if (!labels.any()) continue;
    TRY_SET(const std::string key, key_of(path));
    const std::string sealed = secret.seal(path, kContext);
    TRY(
        database_.run("INSERT INTO stains VALUES(?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET data = max(data, ?2), "
                      "untrusted = max(untrusted, ?3), time = ?5",
                      {Blob{key}, labels.data, labels.untrusted, Blob{sealed}, log_.now()}));
    TRY(identities_.remember(path, labels));
  }
  return {};
}

Result<sandbox::FileLabels> FileLabelTable::lost_since(const std::set<std::string>& paths, Millis time) {
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT key, data, untrusted FROM lost_stains WHERE time >= ?", {time}));
  sandbox::FileLabels by_key;
  for (const Row& row : rows)
    by_key[row.bytes(0)] = {static_cast<int>(row.integer(1)), static_cast<int>(row.integer(2))};
  sandbox::FileLabels lost;
  for (auto path = paths.begin(); path != paths.end() && !by_key.empty(); ++path) {
    TRY_SET(const std::string key, key_of(*path));
    if (const auto found = by_key.find(key); found != by_key.end()) lost[*path] = found->second;
  }
  return lost;
}

Result<void> FileLabelTable::forget_lost_before(Millis time) {
  return database_.run("DELETE FROM lost_stains WHERE time < ?", {time});
}

Result<void> FileLabelTable::identify(std::string_view condition, Database::Values values, bool beneath) {
  TRY_SET(const sandbox::FileLabels found, select(condition, values));
  for (const auto& [path, labels] : found) {
    TRY(identities_.remember(path, labels));
    if (beneath) TRY(identities_.remember_beneath(path, labels));
  }
  return {};
}

Result<void> FileLabelTable::identify_latest() {
  return identify("time >= ? ORDER BY time DESC LIMIT ?", {log_.now() - kTimeToWrite, kMaxLatest}, false);
}

Result<void> FileLabelTable::identify_since(Millis time) { return identify("time >= ?", {time}, true); }

Result<void> FileLabelTable::identify_unidentified() {
  TRY_SET(const int64_t any, database_.number("SELECT 1 FROM stains WHERE time = 0 LIMIT 1"));
  TRY(identify_since(any != 0 ? 0 : log_.now() - kTimeToWrite));
  return database_.run("UPDATE stains SET time = 1 WHERE time = 0");
}

Json to_json(const sandbox::FileLabels& file_labels) {
  return json_array(file_labels, [](const auto& file) {
    return Json::object({{"path", file.first}, {"data", file.second.data}, {"untrusted", file.second.untrusted}});
  });
}

}  // namespace interlock::engine
