// The signed checkpoints that a log must agree with: its own, its witnesses', and those held elsewhere.
#pragma once

#include "audit/read/snapshot.h"
#include "audit/verify/verify.h"
#include "audit/witness/witnessing.h"

namespace interlock::audit {

struct Expected {
  enum class From { log, witness, file, given };
  uint64_t size = 0;
  Digest root{};
  From from = From::log;

  std::string source() const;
};

struct Expectations {
  std::vector<Expected> checkpoints;  // by size; each has a good signature
  uint64_t covered = 0;               // by the log's own latest
  std::optional<uint64_t> since_size;
  std::vector<Witnessed> witnesses;  // those that the auditor named, if any
  std::optional<Finding> bad_checkpoint;
  std::optional<Finding> bad_witness;

  // `keep_going` is asked between signatures.
  static Result<Expectations> gather(const Snapshot& log, const KeyHistory& keys, const Trust& trust,
                                     const std::function<Result<void>()>& keep_going);
  std::span<const Expected> at(uint64_t size) const;
};

}  // namespace interlock::audit
