// Which of a workspace's remotes are its own. One that a sandbox or an untrusted session may have added is nobody's,
// in later sessions too. For the journal's thread alone.
#pragma once

#include "engine/call/folders.h"
#include "engine/state/store.h"

namespace interlock::engine {

// Gives `folders` the session's own, which are those that the workspace had at its first call there.
Result<void> pin_remotes(Store& store, Session& session, Folders& folders);

// For an exposed session, around each call that could change git's settings: those that are new since it began, and
// those that the call names.
Result<void> disown_new_remotes(Store& store, const Session& session, const rules::Facts& facts);

// A person says that the remotes of the repository whose top, .git or .git/config is `path` are its own. Returns those
// that were not.
Result<Strings> accept_remotes(Store& store, const std::string& path);

}  // namespace interlock::engine
