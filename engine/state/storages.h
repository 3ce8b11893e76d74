// Which agents have storage, and in what form. Each change is recorded before the disk follows it.
#pragma once

#include "audit/write/log.h"
#include "base/sqlite/table.h"
#include "model/people/caller.h"
#include "model/settings/sandbox_settings.h"

namespace interlock::engine {

struct StorageRow {
  // Stored as numbers.
  enum class Form {
    plain = 0,
    making = 1,  // the image may not be there yet, or a plain folder may not be gone
    image = 2,
    doomed = 3,  // its destruction is recorded
  };

  AgentId agent;
  Form form = Form::plain;
  audit::KeyId key = 0;
  std::string id;    // random, so that an image whose row was lost in a restore is never taken for another
  std::string name;  // that its files' labels are kept under: where its plain folder was or would have been

  std::string folder(const std::string& home) const;
  std::string image(const std::string& home) const;
  bool is_encrypted(const std::string& home) const { return form == Form::image || exists(image(home)); }
};

// All that unlocking needs.
struct StoragePlan {
  StorageRow row;
  std::optional<SecretKey> key;  // none for a plain folder
  int64_t bytes = 0;
};

class StorageTable : public Table {
 public:
  StorageTable(Database& database, audit::Log& log, std::string home)
      : Table(database), log_(log), home_(std::move(home)) {}
  Result<void> migrate();

  // With the plain folders whose rows were lost in a restore, which get a row and a key when they are next used.
  Result<std::vector<StorageRow>> all();
  Result<std::optional<StorageRow>> find(const AgentId& agent);
  // The `name` that its row has, or will have.
  Result<std::string> name_of(const AgentId& agent);

  // Decides on the form, or refuses with the fix.
  Result<StoragePlan> plan(const AgentId& agent, const StorageSettings& settings);
  Result<void> save(const StorageRow& row);

  struct Doom {
    std::optional<StorageRow> row;
    Json destroyed = Json::object();  // what was there, as the operator is told
  };
  // Records the destruction unless that is done.
  Result<Doom> doom(const AgentId& agent, const std::string& by);
  Result<void> remove(const StorageRow& row);

 private:
  StorageRow first_row(const AgentId& agent) const;
  std::optional<StorageRow> without_row(const AgentId& agent) const;
  Result<std::vector<StorageRow>> select(std::string_view condition, Database::Values values);
  Result<void> record(const StorageRow& row, record::Storage change);

  audit::Log& log_;
  std::string home_;
};

}  // namespace interlock::engine
