// The repositories that each workspace is known to belong to, and those that an exposed session made remotes of.
// Only keyed digests and sealed names are stored.
#pragma once

#include "audit/write/log.h"
#include "base/sqlite/table.h"

namespace interlock::engine {

class RemoteTable : public Table {
 public:
  RemoteTable(Database& database, audit::Log& log) : Table(database), log_(log) {}
  Result<void> migrate();

  // `folder` is the one that all of a repository's work trees share.
  Result<bool> is_own(const std::string& folder, const std::string& repository);
  Result<void> add_own(const std::string& folder, const std::string& repository);
  // In any folder that it is not the own of already, so that moving or copying a project gains nothing.
  Result<bool> is_disowned(const std::string& repository) { return is_own("", repository); }
  Result<void> disown(const std::string& repository) { return add_own("", repository); }
  // The same for a clone, but only in and beneath one folder, since the user may have a checkout of their own.
  Result<bool> was_cloned(const std::string& folder, const std::string& repository);
  Result<void> add_clone(const std::string& within, const std::string& repository);
  // Adds these to the branches that have ever been a default one there, and returns them all.
  Result<Strings> add_default_branches(const std::string& folder, const Strings& branches);

 private:
  Result<Digest> digest_of(const std::string& folder, const std::string& repository);

  audit::Log& log_;
};

}  // namespace interlock::engine
