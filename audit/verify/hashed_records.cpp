#include "audit/verify/hashed_records.h"

#include <future>

#include "audit/tree/merkle.h"

namespace interlock::audit {
namespace {

// Enough that starting a thread for each batch costs little.
constexpr size_t kBytesHashedAtOnce = size_t{1} << 20;

using HashedBatch = std::vector<HashedRecord>;

std::future<HashedBatch> start_hashing(HashedBatch batch) {
  const auto hash = [shared = std::make_shared<HashedBatch>(std::move(batch))] {
    for (HashedRecord& record : *shared) record.leaf = leaf_hash(record.body);
    return std::move(*shared);
  };
  // Deferred, if no thread can be had. Give it a copy: libstdc++ would defer what its failed try had moved from.
  return std::async(std::launch::async | std::launch::deferred, hash);
}

}  // namespace

Result<void> each_hashed_record(const Records& records, const std::function<Result<bool>(const HashedRecord&)>& visit) {
  HashedBatch filling;
  size_t bytes = 0;
  std::future<HashedBatch> hashing;
  Result<bool> goes_on = true;
  const auto wants_more = [&] { return goes_on.value_or(false); };
  const auto visit_batch = [&](std::future<HashedBatch> earlier) {
    for (const HashedRecord& record : earlier.valid() ? earlier.get() : HashedBatch()) {
      if (wants_more()) goes_on = visit(record);
    }
  };
  const auto pass_on = [&] {
    bytes = 0;
    visit_batch(std::exchange(hashing, start_hashing(std::exchange(filling, {}))));
  };

  const Result<void> read = records.each(std::nullopt, [&](int64_t index, const std::string& body) {
    filling.push_back({index, body});
    bytes += sizeof(HashedRecord) + body.size();
    if (bytes >= kBytesHashedAtOnce) pass_on();
    return wants_more();
  });
  pass_on();
  visit_batch(std::move(hashing));
  if (!goes_on) return Failure(goes_on.error());
  return *goes_on ? read : Result<void>();
}

}  // namespace interlock::audit
