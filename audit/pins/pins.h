// What this machine knows of each host without the database's word: its key, and how far its log was last verified.
#pragma once

#include "audit/tree/checkpoint.h"
#include "base/json/json.h"
#include "base/sqlite/sqlite.h"
#include "model/home.h"

namespace interlock::audit {

struct Pin {
  VerifierKey key;     // as it was first pinned. Its name is the host's origin
  VerifierKey newest;  // that it has been seen to lead to
  std::string name;    // empty until the host is seen
  uint64_t size = 0;
  Digest root{};
  bool retired = false;
};

// The tables of fleet/pins.db in the home.
class Pins {
 public:
  static Result<Pins> open(const Home& home);
  // All of them, without changing the file or waiting for a writer.
  static Result<std::vector<Pin>> read(const Home& home);

  Result<std::optional<Pin>> find(const std::string& origin);
  Result<std::vector<Pin>> all();
  struct Change {
    std::string name;  // empty to keep it
    bool retire = false;
    bool replace = false;  // forget what was pinned and verified before
  };
  // By a person's word: all of these keys, or none. Returns their pins.
  Result<std::vector<Pin>> add(const std::vector<VerifierKey>& keys, const Change& change);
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

}  // namespace interlock::audit
