#include "fleet/database/columns.h"

#include "base/time/time.h"

namespace interlock::fleet {
namespace {

constexpr std::string_view kNull = "\\N";

std::string text_column_names() {
  Strings names;
  for (const TextColumn& column : kTextColumns) names.emplace_back(column.name);
  return join(names, ", ");
}

std::string array_literal(const Strings& items) {
  std::string literal = "{";
  for (const std::string& item : items) {
    literal += literal.size() > 1 ? ",\"" : "\"";
    for (const char c : item) (c == '"' || c == '\\' ? literal += '\\' : literal) += c;
    literal += '"';
  }
  return literal + "}";
}

}  // namespace

std::string records_target() {
  return fmt::format("interlock.records (host, idx, time, score, rules, {}, body)", text_column_names());
}

void add_record_line(std::string& lines, int64_t host, const audit::StoredRecord& record) {
  const auto* decision = record.as<record::Decision>();
  lines += fmt::format("{}\t{}\t", host, record.index);
  const auto add = [&](bool is_there, std::string_view value) {
    is_there ? add_copied(lines, value) : void(lines += kNull);
    lines += '\t';
  };
  add(true, record.time);
  add(decision != nullptr, decision != nullptr ? std::to_string(decision->risk.score()) : "");
  add(decision != nullptr, decision != nullptr ? array_literal(decision->rules) : "");
  for (const TextColumn& column : kTextColumns) {
    const Json& value = record.json[column.member];
    add(value.is_string(), value.string());
  }
  add_copied(lines, record.bytes);
  lines += '\n';
}

std::string checked_columns() {
  return "idx, body, round(extract(epoch FROM time) * 1000000), score, to_json(rules), " + text_column_names();
}

std::string_view wrong_column(const Table& rows, int row, const audit::StoredRecord& record) {
  int column = 2;
  const auto next_is = [&](bool is_there, std::string_view value) {
    const int at = column++;
    return is_there ? !rows.is_null(row, at) && rows.text(row, at) == value : rows.is_null(row, at);
  };
  const Millis time = parse_time(record.time).value_or(TimeSpan()).first;
  if (!next_is(true, std::to_string(time * 1000))) return "time";
  const auto* decision = record.as<record::Decision>();
  if (!next_is(decision != nullptr, decision != nullptr ? std::to_string(decision->risk.score()) : "")) return "score";
  // PostgreSQL escapes JSON as we do.
  if (!next_is(decision != nullptr, decision != nullptr ? Json(decision->rules).dump() : "")) return "rules";
  for (const TextColumn& one : kTextColumns) {
    const Json& value = record.json[one.member];
    if (!next_is(value.is_string(), value.string())) return one.name;
  }
  return "";
}

std::string proof_text(const audit::Proof& proof) {
  std::string bytes;
  for (const Digest& hash : proof) bytes += bytes_of(hash);
  return to_base64(bytes);
}

audit::Proof proof_from(std::string_view text) {
  const std::string bytes = from_base64(text).value_or("");
  audit::Proof proof;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Digest))
    proof.push_back(to_digest(std::string_view(bytes).substr(at, sizeof(Digest))).value_or(Digest()));
  return proof;
}

}  // namespace interlock::fleet
