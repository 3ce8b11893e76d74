// What this machine knows of each host without the database's word: its key, and how far its log was last verified.
#pragma once

#include "audit/tree/rotation.h"
#include "base/sqlite/sqlite.h"
#include "fleet/database/postgres.h"
#include "model/home.h"

namespace interlock::fleet {

struct Pin {
  audit::VerifierKey key;     // as it was first pinned. Its name is the host's origin
  audit::VerifierKey newest;  // that it has been seen to lead to
  std::string name;           // empty until the host is seen
  uint64_t size = 0;
  Digest root{};
  bool retired = false;
};

// A row of the table `hosts`, which proves nothing.
struct Enrolled {
  int64_t id = 0;
  std::string origin;
  std::string key;
  std::string name;

  static constexpr const char* kColumns = "h.id, h.origin, h.key, h.name";
  static Enrolled at(const Table& rows, int row);
  // The database could rename a host, so the name in its pin comes first.
  std::string pinned_name(const std::optional<Pin>& pin) const { return pin && !pin->name.empty() ? pin->name : name; }
};

// A host's keys as the database has them. An `invalid` error means that they do not lead through the pinned one.
Result<audit::KeyHistory> keys_of(Postgres& database, const Enrolled& host, const std::optional<Pin>& pin);

// The tables of fleet/pins.db in the home.
class Pins {
 public:
  static Result<Pins> open(const Home& home);

  Result<std::optional<Pin>> find(const std::string& origin);
  Result<std::vector<Pin>> all();
  struct Change {
    std::string name;  // empty to keep it
    bool retire = false;
    bool replace = false;  // forget what was pinned and verified before
  };
  // By a person's word: all of these keys, or none. Returns their pins.
  Result<std::vector<Pin>> add(const std::vector<audit::VerifierKey>& keys, const Change& change);
  // By what was seen. It fails if another key has been pinned meanwhile, and never moves a pin back.
  Result<void> advance(const std::optional<Pin>& before, const Pin& seen);

  // Whether `id` stands for the same ballot as when it was first shown on this machine, which is now if it never was.
  Result<bool> is_as_first_shown(const std::string& id, const Json& ballot);

 private:
  explicit Pins(Database database) : database_(std::move(database)) {}
  Result<void> replace(const Pin& pin);
  Result<void> in_transaction(const std::function<Result<void>()>& work);

  Database database_;
};

inline std::string fleet_folder(const Home& home) { return home.path + "/fleet"; }

}  // namespace interlock::fleet
