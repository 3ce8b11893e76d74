// What makes two calls the same.
#pragma once

#include "engine/call/folders.h"
#include "rules/facts/payload.h"

namespace interlock::engine {

// All that the caller asked for, as a decision's payload keeps it.
rules::Request request_of(const Call& call);

// Of the method, tool, arguments, input and folders, under the session's key. A call id stands for one of these.
Digest identity_of(const SecretKey& key, const Call& call, const Folders& folders);

// What an approval is good for: that identity, and the present content of each file that the call would run or send.
// For a connection it is the host and port.
Digest binding_of(const SecretKey& key, const Call& call, const Session& session, const Folders& folders,
                  const rules::Facts& facts);

}  // namespace interlock::engine
