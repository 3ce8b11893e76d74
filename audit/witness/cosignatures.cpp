#include "audit/witness/cosignatures.h"

#include "audit/read/reader.h"
#include "audit/tree/checkpoint.h"
#include "base/text/text.h"

namespace interlock::audit {
namespace {

constexpr size_t kStampSize = 8;
constexpr uint64_t kLastSecond = 253'402'300'799;  // of the year 9999

Cosigned cosigned_of(const Row& row) {
  return {row.bytes(0), static_cast<uint64_t>(row.integer(1)), row.integer(2), row.bytes(3)};
}

}  // namespace

Result<std::optional<Millis>> cosigned_at(std::string_view note, const WitnessKey& witness) {
  TRY_SET(const SignedText parts, signatures_of(note, witness.name, witness.id()));
  std::optional<Millis> time;
  for (const std::string_view stamped : parts.signatures) {
    uint64_t seconds = 0;
    for (const char byte : stamped.substr(0, kStampSize)) seconds = seconds << 8 | static_cast<unsigned char>(byte);
    const std::string message = fmt::format("cosignature/v1\ntime {}\n{}", seconds, parts.text);
    if (stamped.size() < kStampSize || seconds > kLastSecond ||
        !verify_signature(witness.key, message, stamped.substr(kStampSize))) {
      return invalid("the cosignature of {} is wrong", witness.name);
    }
    time = static_cast<Millis>(seconds) * kSecond;
  }
  return time;
}

Result<void> each_cosigned(Database& log, uint64_t from_size,
                           const std::function<Result<bool>(const Cosigned&)>& visit) {
  return log.each("SELECT witness, size, time, note FROM cosignatures WHERE size >= ? ORDER BY size", {from_size},
                  [&](const Row& row) { return visit(cosigned_of(row)); });
}

Result<std::vector<Cosigned>> latest_cosigned(Database& log) {
  std::vector<Cosigned> latest;
  TRY_SET(const std::vector<Row> rows,
          log.all("SELECT witness, max(size), time, note FROM cosignatures GROUP BY witness"));
  for (const Row& row : rows) latest.push_back(cosigned_of(row));
  return latest;
}

Result<std::string> witnessed_checkpoint(Database& log) {
  TRY_SET(const std::vector<Cosigned> latest, latest_cosigned(log));
  if (latest.empty()) return std::string();
  const Cosigned& largest = *std::ranges::max_element(latest, {}, &Cosigned::size);
  std::string note = largest.note;
  for (const Cosigned& other : latest) {
    if (other.size != largest.size) continue;
    for (const std::string_view line : split(trim(other.note), '\n')) {
      if (!contains(note, line)) (note += line) += '\n';
    }
  }
  return note;
}

Result<void> keep_cosigned(Database& log, const Cosigned& cosigned) {
  TRY(
      log.run("DELETE FROM cosignatures WHERE witness = ?1 AND time / ?2 = ?3 / ?2"
              " AND size = (SELECT max(size) FROM cosignatures WHERE witness = ?1)",
              {cosigned.witness, kHour, cosigned.time}));
  return log.run("INSERT OR REPLACE INTO cosignatures VALUES(?, ?, ?, ?)",
                 {cosigned.size, cosigned.witness, cosigned.time, cosigned.note});
}

}  // namespace interlock::audit
