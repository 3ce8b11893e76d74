// The terms under which the index lists a record, and those that a query looks up.
#pragma once

#include "audit/query/query.h"

namespace interlock::audit::index {

// They have separate files, so that an erasure costs only the second.
enum class Part { envelopes, payloads };

// Lists the records that were erased or damaged when they were indexed. Every query looks at those.
constexpr std::string_view kUnread = "unread";

// Terms of payloads are digests under this key.
Result<SecretKey> key_for_terms(Source& source);

Strings envelope_terms(const record::Record& record);
Strings payload_terms(const SecretKey& key, const record::Record& record, const Json& payload);

// A record that matches has some term from `low` to `high`, or one of the `others`.
struct Lookup {
  std::string low;
  std::string high;
  Strings others;
};

std::vector<Lookup> envelope_lookups(const Query& wanted);
std::vector<Lookup> payload_lookups(const Query& wanted, const SecretKey& key);

}  // namespace interlock::audit::index
