#include "audit/witness/cosignatures.h"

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

Result<void> Cosignatures::each(const std::function<Result<bool>(const Cosigned&)>& visit) const {
  return database_.each("SELECT witness, size, time, note FROM cosignatures ORDER BY size", {},
                        [&](const Row& row) { return visit(cosigned_of(row)); });
}

Result<std::vector<Cosigned>> Cosignatures::latest() const {
  std::vector<Cosigned> latest;
  TRY_SET(const std::vector<Row> rows,
          database_.all("SELECT witness, max(size), time, note FROM cosignatures GROUP BY witness"));
  latest.reserve(rows.size());
  for (const Row& row : rows) latest.push_back(cosigned_of(row));
  return latest;
}

Result<std::string> Cosignatures::best_checkpoint() const {
  TRY_SET(const std::vector<Cosigned> latest, this->latest());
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

Result<int64_t> Cosignatures::size_of(const WitnessKey& witness, uint64_t most) const {
  return database_.number("SELECT max(size) FROM cosignatures WHERE witness = ? AND size <= ?", {witness.text(), most});
}

Result<void> Cosignatures::add(const Cosigned& cosigned) {
  TRY(
      database_.run("DELETE FROM cosignatures WHERE witness = ?1 AND time / ?2 = ?3 / ?2"
                    " AND size = (SELECT max(size) FROM cosignatures WHERE witness = ?1)",
                    {cosigned.witness, kHour, cosigned.time}));
  return database_.run("INSERT OR REPLACE INTO cosignatures VALUES(?, ?, ?, ?)",
                       {cosigned.size, cosigned.witness, cosigned.time, cosigned.note});
}

}  // namespace interlock::audit
