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

void add_record_line(std::string& lines, int64_t host, std::string_view body, const Json& envelope) {
  lines += fmt::format("{}\t{}\t", host, envelope["index"].integer());
  const auto add = [&](bool is_there, std::string_view value) {
    is_there ? add_copied(lines, value) : void(lines += kNull);
    lines += '\t';
  };
  const Json& score = envelope["risk"]["score"];
  add(true, envelope["time"].string());
  add(score.is_integer(), std::to_string(score.integer()));
  add(envelope["rules"].is_array(), array_literal(envelope["rules"].strings()));
  for (const TextColumn& column : kTextColumns) {
    const Json& value = envelope[column.field];
    add(value.is_string(), value.string());
  }
  add_copied(lines, body);
  lines += '\n';
}

std::string checked_columns() {
  return "idx, body, round(extract(epoch FROM time) * 1000000), score, to_json(rules), " + text_column_names();
}

std::string_view wrong_column(const Table& rows, int row, const Json& envelope) {
  int column = 2;
  const auto next_is = [&](bool is_there, std::string_view value) {
    const int at = column++;
    return is_there ? !rows.is_null(row, at) && rows.text(row, at) == value : rows.is_null(row, at);
  };
  const Millis time = parse_time(envelope["time"].string()).value_or(TimeSpan()).first;
  if (!next_is(true, std::to_string(time * 1000))) return "time";
  const Json& score = envelope["risk"]["score"];
  if (!next_is(score.is_integer(), std::to_string(score.integer()))) return "score";
  // PostgreSQL escapes JSON as we do.
  if (!next_is(envelope["rules"].is_array(), Json(envelope["rules"].strings()).dump())) return "rules";
  for (const TextColumn& one : kTextColumns) {
    const Json& value = envelope[one.field];
    if (!next_is(value.is_string(), value.string())) return one.name;
  }
  return "";
}

}  // namespace interlock::fleet
