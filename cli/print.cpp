#include "cli/print.h"

#include <cstdio>

#include "audit/query/facets.h"
#include "audit/search/answers.h"
#include "base/json/json_line.h"

namespace interlock::cli {
namespace {

size_t width_of(std::string_view text) {
  size_t width = 0;
  for (; !text.empty(); ++width) take_character(text);
  return width;
}

void print_json_line(const Json& value) { fmt::print("{}\n", json_line(value)); }

}  // namespace

std::string text_of(const Json& value) { return value.is_string() ? value.string() : value.dump(); }

void print_line(std::string_view text) { fmt::print("{}\n", printable(text)); }

void complain(std::string_view text) { fmt::print(stderr, "interlock: {}\n", printable(text)); }

void print_json(const Json& value) {
  if (!value.is_array()) print_json_line(value);
  for (const Json& item : value.items()) print_json_line(item);
}

void print_table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(printable(row[i])));
  }
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cell + std::string(i + 1 < row.size() ? widths[i] - width_of(cell) + 2 : 0, ' ');
    }
    print_line(line);
  }
}

// Members that many kinds have are shown by name, as they are stored.
std::string record_line(const Json& row) {
  const record::Record record = record::from_json(row);
  const std::string verdict = audit::effective_verdict(record);
  const auto* decision = record.as<record::Decision>();
  Strings details;
  if (decision != nullptr) details.push_back(decision->tool);
  if (!verdict.empty()) details.push_back(verdict == "unjudged" ? "ran without being judged" : verdict);
  for (const std::string_view key : {"vote", "outcome", "end", "state", "mode", "purpose"}) {
    if (const Json* value = row.find(key)) details.push_back(value->string());
  }
  if (decision != nullptr) details.push_back(fmt::format("score={}", decision->risk.score()));
  for (const std::string_view key :
       {"would", "approval", "approver", "by", "grant", "cause", "decision", "exit_code", "limit", "data", "untrusted",
        "files", "bytes_sent", "bytes_received", "version"}) {
    if (const Json* value = row.find(key)) details.push_back(fmt::format("{}={}", key, text_of(*value)));
  }
  if (const Json* folder = row.find("by_folder")) details.push_back("(all of " + folder->string() + ")");
  if (const Json* answer = row.find("answer"))
    details.push_back("(" + codec::read<audit::Answer>(*answer).text() + ")");
  const std::string line = fmt::format("{:>5}  {}  {:<11} {:<12} {}", record.index, record.time, record.kind(),
                                       record.subject().session, join(details, " "));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace interlock::cli
