#include "audit/store/records.h"

#include "audit/tree/merkle.h"

namespace interlock::audit {

Result<StoredRecord> StoredRecord::parse(std::string bytes) {
  TRY_SET(Json json, Json::parse(bytes));
  if (!json.is_object()) return invalid("a record is a JSON object");
  return StoredRecord{record::from_json(json), std::move(bytes), std::move(json)};
}

Result<int64_t> Records::size() const { return database_.number("SELECT max(idx) + 1 FROM records"); }

Result<std::string> Records::bytes_at(int64_t index) const {
  TRY_SET(const std::optional<Row> row, database_.first("SELECT body FROM records WHERE idx = ?", {index}));
  if (!row) return invalid("the log has no record {}", index);
  return row->bytes(0);
}

Result<StoredRecord> Records::at(int64_t index) const {
  TRY_SET(std::string bytes, bytes_at(index));
  Result<StoredRecord> stored = StoredRecord::parse(std::move(bytes));
  if (!stored) return invalid("record {} is damaged; run `interlock audit verify`", index);
  return stored;
}

Result<void> Records::each(std::optional<int64_t> from, const Visitor& visit) const {
  const auto take = [&](const Row& row) { return visit(row.integer(0), row.bytes(1)); };
  if (!from) return database_.each("SELECT idx, body FROM records ORDER BY idx", {}, take);
  return database_.each("SELECT idx, body FROM records WHERE idx >= ? ORDER BY idx", {*from}, take);
}

Result<std::optional<std::pair<int64_t, std::string>>> Records::nearest(int64_t index, bool backward) const {
  const char* sql = backward ? "SELECT idx, body FROM records WHERE idx <= ? ORDER BY idx DESC LIMIT 1"
                             : "SELECT idx, body FROM records WHERE idx >= ? ORDER BY idx LIMIT 1";
  TRY_SET(const std::optional<Row> row, database_.first(sql, {index}));
  return row ? std::optional(std::pair(row->integer(0), row->bytes(1))) : std::nullopt;
}

Result<void> Records::check_link(int64_t index, std::string_view bytes) const {
  const Result<std::string> next = bytes_at(index + 1);
  if (!next) {
    TRY_SET(const int64_t count, size());
    return index + 1 == count ? Result<void>() : Failure(next.error());
  }
  if (contains(*next, to_hex(leaf_hash(bytes)))) return {};
  return invalid("record {} is not the one that the next record names", index);
}

// Not through the index, which may lag or be edited.
Result<std::optional<std::string>> Records::last_region(int64_t first) const {
  std::optional<std::string> region;
  TRY(database_.each("SELECT body FROM records WHERE idx >= ? AND instr(body, ?) ORDER BY idx DESC",
                     {first, Blob{R"("kind":"policy")"}}, [&](const Row& row) {
                       const record::Record found = record::parse(row.bytes(0)).value_or(record::Record());
                       if (const auto* policy = found.as<record::Policy>()) region = policy->region;
                       return !region;
                     }));
  return region;
}

Result<void> Records::add(int64_t index, std::string_view bytes) {
  return database_.run("INSERT INTO records VALUES(?, ?)", {index, Blob{bytes}});
}

Result<std::string> Payloads::sealed_at(int64_t index) const {
  TRY_SET(const std::optional<Row> row, database_.first("SELECT sealed FROM payloads WHERE idx = ?", {index}));
  return row ? row->bytes(0) : "";
}

Result<void> Payloads::add(int64_t index, std::string_view sealed) {
  return database_.run("INSERT INTO payloads VALUES(?, ?)", {index, Blob{sealed}});
}

Result<int64_t> Payloads::remove(int64_t key, int64_t first, int64_t end) {
  // Records are canonical, and a string inside one cannot hold a bare quote.
  const std::string needle = fmt::format("\"payload_key\":{},", key);
  TRY_SET(const std::vector<Row> gone,
          database_.all("DELETE FROM payloads WHERE idx IN "
                        "(SELECT idx FROM records WHERE idx >= ? AND idx < ? AND instr(body, ?)) RETURNING 1",
                        {first, end, Blob{needle}}));
  return std::ssize(gone);
}

}  // namespace interlock::audit
