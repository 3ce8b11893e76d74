#include "engine/agents/storage_table.h"

#include <unistd.h>

#include <array>

#include "audit/write/retired_keys.h"
#include "engine/sessions/file_labels.h"

namespace interlock::engine {

std::string StorageRow::folder(const std::string& home) const {
  return fmt::format("{}/storage/{}-{}", home, agent.user, agent.agent);
}

std::string StorageRow::image(const std::string& home) const {
  return fmt::format("{}/storage/v1/{}-{}.{}.img", home, agent.user, agent.agent, id);
}

Result<void> StorageTable::migrate(Database& database) {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE storages(
      owner TEXT PRIMARY KEY, agent TEXT NOT NULL, user INTEGER NOT NULL, form INTEGER NOT NULL, key INTEGER NOT NULL,
      id TEXT NOT NULL, name TEXT NOT NULL, inherited INTEGER NOT NULL) WITHOUT ROWID;
  )sql"};
  return database.migrate("storages", kSteps);
}

Result<std::vector<StorageRow>> StorageTable::select(std::string_view condition, Database::Values values) {
  const std::string sql =
      fmt::format("SELECT agent, user, form, key, id, name, inherited FROM storages WHERE {}", condition);
  TRY_SET(const std::vector<Row> rows, log_.database().all(sql, values));
  std::vector<StorageRow> found;
  found.reserve(rows.size());
  for (const Row& row : rows) {
    found.push_back({{row.bytes(0), static_cast<uid_t>(row.integer(1))},
                     static_cast<StorageRow::Form>(row.integer(2)),
                     row.integer(3),
                     row.bytes(4),
                     row.bytes(5),
                     row.integer(6) != 0});
  }
  return found;
}

StorageRow StorageTable::first_row(const Caller& agent) const {
  StorageRow row{.agent = {agent.agent, agent.user}, .id = random_id(8)};
  row.name = row.folder(home_);
  // Older homes had no other agent.
  row.inherited = agent.agent == "default" && is_folder(row.name);
  return row;
}

Result<std::vector<StorageRow>> StorageTable::all() {
  TRY_SET(std::vector<StorageRow> rows, select("1 ORDER BY agent, user", {}));
  for (const std::string& name : list_folder(home_ + "/storage", SIZE_MAX)) {
    const std::optional<uint64_t> user = parse_count(std::string_view(name).substr(0, name.find('-')));
    const StorageRow old = first_row({"default", static_cast<uid_t>(user.value_or(0))});
    const auto is_same = [&](const StorageRow& row) { return row.agent.agent_key() == old.agent.agent_key(); };
    if (old.inherited && std::ranges::none_of(rows, is_same)) rows.push_back(old);
  }
  return rows;
}

Result<std::optional<StorageRow>> StorageTable::find(const Caller& agent) {
  TRY_SET(const std::vector<StorageRow> rows, select("owner = ?", {agent.agent_key()}));
  if (!rows.empty()) return std::optional(rows.front());
  const StorageRow old = first_row(agent);
  return old.inherited ? std::optional(old) : std::nullopt;
}

Result<void> StorageTable::save(const StorageRow& row) {
  return log_.database().run("INSERT OR REPLACE INTO storages VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                             {row.agent.agent_key(), row.agent.agent, row.agent.user, static_cast<int>(row.form),
                              row.key, row.id, row.name, row.inherited});
}

Result<void> StorageTable::record(const StorageRow& row, std::string_view action, Json fields) {
  TRY(log_.append("storage", fields.set("action", action).set("agent", row.agent.agent).set("user", row.agent.user)));
  return save(row);
}

Result<StoragePlan> StorageTable::plan(const Caller& agent, const StorageSettings& settings) {
  using enum StorageRow::Form;
  TRY_SET(const std::optional<StorageRow> known, find(agent));
  StorageRow row = known ? *known : first_row(agent);
  if (row.form == doomed) return unavailable("this agent's storage is being destroyed; try again when that is done");
  const bool is_root = ::geteuid() == 0;
  // What is encrypted stays so, whatever the policy says later.
  const bool encrypts = row.is_encrypted(home_) || (!settings.plaintext && (is_root || !row.inherited));
  if (encrypts && !is_root) {
    return unavailable(
        "an agent's own storage is encrypted, which needs a daemon that runs as root; run it as root, {}",
        row.is_encrypted(home_)
            ? "or name a `workspace`"
            : "name a `workspace`, or accept unencrypted storage with plaintext = true under [storage]");
  }
  const int size_mb = settings.size_mb_of(lower(agent.agent));
  const bool is_new = row.key == 0;
  if (is_new) {
    TRY_SET(row.key, log_.new_key());
  }
  if (is_new || encrypts == (row.form == plain)) {
    row.form = encrypts ? making : plain;
    TRY(encrypts
            ? record(row, "encrypted",
                     Json::object({{"key", row.key}, {"size_mb", size_mb}, {"moved", is_folder(row.folder(home_))}}))
            : record(row, "plaintext", Json::object({{"chosen", settings.plaintext}})));
  }
  StoragePlan plan{row, std::nullopt, int64_t{size_mb} << 20};
  if (encrypts) {
    TRY_SET(plan.key, log_.key(row.key));
  }
  return plan;
}

Result<StorageTable::Doom> StorageTable::doom(const Caller& agent, const std::string& by) {
  Doom doom;
  TRY_SET(doom.row, find(agent));
  if (!doom.row) return doom;
  StorageRow& row = *doom.row;
  doom.destroyed.set("image", exists(row.image(home_))).set("plain_folder", exists(row.folder(home_)));
  if (row.key != 0) doom.destroyed.set("key", row.key);
  if (std::exchange(row.form, StorageRow::Form::doomed) == StorageRow::Form::doomed) return doom;
  if (row.key != 0) TRY(audit::retire_key(log_, row.key));
  TRY(record(row, "destroyed", Json(doom.destroyed).set("by", by)));
  return doom;
}

Result<void> StorageTable::forget(const StorageRow& row) {
  TRY_SET(sandbox::FileLabels stains, FileLabelStore(log_).within(row.name));
  for (auto& stain : stains) stain.second = {};
  TRY(FileLabelStore(log_).apply(stains));
  return log_.database().run("DELETE FROM storages WHERE owner = ?", {row.agent.agent_key()});
}

}  // namespace interlock::engine
