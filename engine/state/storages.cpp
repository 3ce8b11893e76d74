#include "engine/state/storages.h"

namespace interlock::engine {

std::string StorageRow::folder(const std::string& home) const {
  return fmt::format("{}/storage/{}-{}", home, agent.user, agent.agent);
}

std::string StorageRow::image(const std::string& home) const {
  return fmt::format("{}/storage/v1/{}-{}.{}.img", home, agent.user, agent.agent, id);
}

Result<void> StorageTable::migrate() {
  static constexpr std::array kSteps = {R"sql(
    CREATE TABLE storages(
      owner TEXT PRIMARY KEY, agent TEXT NOT NULL, user INTEGER NOT NULL, form INTEGER NOT NULL, key INTEGER NOT NULL,
      id TEXT NOT NULL, name TEXT NOT NULL, inherited INTEGER NOT NULL) WITHOUT ROWID;
  )sql"};
  return database_.migrate("storages", kSteps);
}

Result<std::vector<StorageRow>> StorageTable::select(std::string_view condition, Database::Values values) {
  const std::string sql = fmt::format("SELECT agent, user, form, key, id, name FROM storages WHERE {}", condition);
  TRY_SET(const std::vector<Row> rows, database_.all(sql, values));
  std::vector<StorageRow> found;
  found.reserve(rows.size());
  for (const Row& row : rows) {
    found.push_back({{row.bytes(0), static_cast<uid_t>(row.integer(1))},
                     static_cast<StorageRow::Form>(row.integer(2)),
                     row.integer(3),
                     row.bytes(4),
                     row.bytes(5)});
  }
  return found;
}

StorageRow StorageTable::first_row(const AgentId& agent) const {
  StorageRow row{.agent = agent, .id = random_id(8)};
  row.name = row.folder(home_);
  return row;
}

std::optional<StorageRow> StorageTable::without_row(const AgentId& agent) const {
  const StorageRow row = first_row(agent);
  return !agent.is_named() && is_folder(row.name) ? std::optional(row) : std::nullopt;
}

Result<std::vector<StorageRow>> StorageTable::all() {
  TRY_SET(std::vector<StorageRow> rows, select("1 ORDER BY agent, user", {}));
  for (const std::string& name : list_folder(home_ + "/storage", SIZE_MAX)) {
    const std::optional<uint64_t> user = parse_count(std::string_view(name).substr(0, name.find('-')));
    const std::optional<StorageRow> found =
        without_row({std::string(kDefaultAgent), static_cast<uid_t>(user.value_or(0))});
    if (found && std::ranges::count(rows, found->agent, &StorageRow::agent) == 0) rows.push_back(*found);
  }
  return rows;
}

Result<std::optional<StorageRow>> StorageTable::find(const AgentId& agent) {
  TRY_SET(const std::vector<StorageRow> rows, select("owner = ?", {agent.agent_key()}));
  return rows.empty() ? without_row(agent) : rows.front();
}

Result<std::string> StorageTable::name_of(const AgentId& agent) {
  TRY_SET(const std::vector<StorageRow> rows, select("owner = ?", {agent.agent_key()}));
  return rows.empty() ? StorageRow{agent}.folder(home_) : rows.front().name;
}

Result<void> StorageTable::save(const StorageRow& row) {
  return database_.run(
      "INSERT OR REPLACE INTO storages VALUES(?, ?, ?, ?, ?, ?, ?, 0)",
      {row.agent.agent_key(), row.agent.agent, row.agent.user, static_cast<int>(row.form), row.key, row.id, row.name});
}

Result<void> StorageTable::record(const StorageRow& row, record::Storage change) {
  change.subject = {row.agent.agent, row.agent.user};
  TRY(log_.append(std::move(change)));
  return save(row);
}

Result<StoragePlan> StorageTable::plan(const AgentId& agent, const StorageSettings& settings) {
  using enum StorageRow::Form;
  TRY_SET(const std::optional<StorageRow> known, find(agent));
  StorageRow row = known ? *known : first_row(agent);
  if (row.form == doomed) return unavailable("this agent's storage is being destroyed; try again when that is done");
  // What is encrypted stays so, whatever the policy says later.
  const bool encrypts = row.is_encrypted(home_) || !settings.plaintext;
  if (encrypts && ::geteuid() != 0) {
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
    using Action = record::Storage::Action;
    TRY(encrypts ? record(row, {.action = Action::encrypted,
                                .key = row.key,
                                .size_mb = size_mb,
                                .moved = is_folder(row.folder(home_))})
                 : record(row, {.action = Action::plaintext, .chosen = true}));
  }
  StoragePlan plan{row, std::nullopt, int64_t{size_mb} << 20};
  if (encrypts) {
    TRY_SET(plan.key, log_.key(row.key));
  }
  return plan;
}

Result<StorageTable::Doom> StorageTable::doom(const AgentId& agent, const std::string& by) {
  Doom doom;
  TRY_SET(doom.row, find(agent));
  if (!doom.row) return doom;
  StorageRow& row = *doom.row;
  const record::Storage change{.action = record::Storage::Action::destroyed,
                               .by = by,
                               .key = row.key,
                               .image = exists(row.image(home_)),
                               .plain_folder = exists(row.folder(home_))};
  doom.destroyed.set("image", change.image).set("plain_folder", change.plain_folder);
  if (row.key != 0) doom.destroyed.set("key", row.key);
  if (std::exchange(row.form, StorageRow::Form::doomed) == StorageRow::Form::doomed) return doom;
  if (row.key != 0) TRY(log_.retire_key(row.key));
  TRY(record(row, change));
  return doom;
}

Result<void> StorageTable::remove(const StorageRow& row) {
  return database_.run("DELETE FROM storages WHERE owner = ?", {row.agent.agent_key()});
}

}  // namespace interlock::engine
