// Which agents have storage, and in what form. Each change is recorded before the disk follows it. For the journal's
// thread alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "audit/write/log.h"
#include "engine/call/call.h"

namespace interlock::engine {

struct StorageRow {
  // Stored as numbers.
  enum class Form {
    plain = 0,
    making = 1,  // the image may not be there yet, or a plain folder may not be gone
    image = 2,
    doomed = 3,  // its destruction is recorded
  };

  Caller agent;
  Form form = Form::plain;
  audit::KeyId key = 0;
  std::string id;          // random, so that an image whose row was lost in a restore is never taken for another
  std::string name;        // that its files' labels are kept under: where its plain folder was or would have been
  bool inherited = false;  // from a home that could not encrypt it, so it needs no operator's choice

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

class StorageTable {
 public:
  static Result<void> migrate(Database& database);
  StorageTable(audit::Log& log, std::string home) : log_(log), home_(std::move(home)) {}

  // With the plain folders of an older home, which have no row or key until they are first used.
  Result<std::vector<StorageRow>> all();
  Result<std::optional<StorageRow>> find(const Caller& agent);

  // Decides on the form, or refuses with the fix.
  Result<StoragePlan> plan(const Caller& agent, const StorageSettings& settings);
  Result<void> save(const StorageRow& row);

  // Records the destruction unless that is done. `destroyed` is what the answer to it says.
  struct Doom {
    std::optional<StorageRow> row;
    Json destroyed = Json::object();
  };
  Result<Doom> doom(const Caller& agent, const std::string& by);
  // Takes the labels of its files too.
  Result<void> forget(const StorageRow& row);

 private:
  StorageRow first_row(const Caller& agent) const;
  Result<std::vector<StorageRow>> select(std::string_view condition, Database::Values values);
  Result<void> record(const StorageRow& row, std::string_view action, Json fields);

  audit::Log& log_;
  std::string home_;
};

}  // namespace interlock::engine
