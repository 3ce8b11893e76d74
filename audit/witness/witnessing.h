// The log's side of the C2SP protocol tlog-witness, without the sending: what to offer, and what an answer means.
#pragma once

#include "audit/store/tables.h"
#include "audit/witness/cosignatures.h"

namespace interlock::audit {

struct Offer {
  uint64_t old_size = 0;
  uint64_t size = 0;
  std::string note;
  std::string body;  // for add-checkpoint
};

// Of the latest checkpoint, from the size that the witness says it has, or else from the last that it cosigned. Nothing
// if that was the latest.
Result<std::optional<Offer>> make_offer(const Tables& log, const WitnessKey& witness, std::optional<uint64_t> its_size);

struct WitnessAnswer {
  enum class Kind { cosigned, other_size, fork, failed };
  Kind kind = Kind::failed;
  Cosigned cosigned;
  uint64_t its_size = 0;
  std::string error;
};

// Pure.
WitnessAnswer read_answer(const Offer& offer, const WitnessKey& witness, int status, std::string_view body);

// How far one witness has followed the log.
struct Witnessed {
  WitnessKey key;
  uint64_t size = 0;
  Millis time = 0;
};

// `witnesses`, and the records that none of them has cosigned: how many, and since when.
Result<Json> witness_view(const Tables& log, const std::vector<Witnessed>& witnesses);
// That of what the log stores, unchecked, with its open `alarms`. Those `expected` are listed even if they never
// signed.
Result<Json> witness_status(const Tables& log, const std::vector<WitnessKey>& expected = {});

}  // namespace interlock::audit
