// Records as a spreadsheet: RFC 4180 in UTF-8, in which no cell is ever a formula.

#include "audit/query/facets.h"
#include "review/export/export.h"
#include "review/read/rows.h"
#include "rules/facts/payload.h"

namespace interlock::review {
namespace {

// Excel holds 32,767 characters in a cell, and spills the rest into a new row, where it could start a formula.
constexpr size_t kMaxCellBytes = 20'000;

constexpr std::string_view kFormulaStarts[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠", "﹦", "﹢", "﹣", "﹫", "−"};
constexpr std::string_view kCellBlanks[] = {" ",      "\"",     "\u00a0", "\u1680", "\u2000", "\u2001",
                                            "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007",
                                            "\u2008", "\u2009", "\u200a", "\u202f", "\u205f", "\u3000"};

bool starts_formula(std::string_view text) {
  const auto leads = [&](std::string_view piece) { return text.starts_with(piece); };
  for (const std::string_view* blank = nullptr;
       (blank = std::ranges::find_if(kCellBlanks, leads)) != std::end(kCellBlanks);) {
    text.remove_prefix(blank->size());
  }
  return std::ranges::any_of(kFormulaStarts, leads);
}

std::string csv_cell(std::string_view raw) {
  std::string text = printable(shorten(raw, kMaxCellBytes));
  if (text.size() > kMaxCellBytes)
    text = fmt::format("{} [cut from {} bytes]", shorten(text, kMaxCellBytes), raw.size());
  std::string cell = starts_formula(text) ? "'" : "";
  for (size_t at = 0; at < text.size(); ++at) {
    cell += text[at];
    if (text[at] == '"') cell += '"';
    // Where the list separator is a semicolon, Excel starts a cell after each one, inside quotes too.
    if (text[at] == ';' && starts_formula(std::string_view(text).substr(at + 1))) cell += '\'';
  }
  return std::ranges::all_of(cell, is_alnum) ? cell : '"' + cell + '"';
}

std::string cell_text(const Json& value) {
  if (value.is_array()) return join(value.strings(), ", ");
  return value.is_null() || value.is_string() ? value.string() : value.dump();
}

// Removes the first of these members that is there.
std::string take_first(Json& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (object.find(key) == nullptr) continue;
    const std::string text = cell_text(object[key]);
    object.erase(key);
    return text;
  }
  return "";
}

std::string arguments_text(const Json& args) {
  if (args.members().size() == 1 && args["command"].is_string()) return args["command"].string();
  return args.is_null() ? "" : args.dump();
}

}  // namespace

std::string csv_header() {
  return "\xef\xbb\xbfrecord,time,kind,agent,user,session,call_id,tool,verdict,score,data,untrusted,egress,impact,"
         "rules,"
         "confined,approval,person,result,arguments,reason,destinations,files,principal,text,erased,details\r\n";
}

bool csv_shows_payload(const Record& record) {
  return !record.is<record::Outcome>() && !record.is<record::Report>() && !record.is<record::Policy>() &&
         !record.is<record::Define>();
}

// Members are taken from the stored record by name, so that the last cell can show whichever no column took.
std::string csv_row(const StoredRecord& record, const audit::Payload& payload,
                    const std::optional<audit::Answer>& answer) {
  Json rest = with_payload(without_chain_fields(record.json), {.damaged = payload.damaged});
  if (record.verdict()) rest.set("verdict", audit::effective_verdict(record));
  if (answer) {
    rest.set("approver", json_array(answer->votes, [](const audit::Answer::Vote& vote) { return vote.approver; }));
    rest.set("state", answer->text());
  }
  Strings cells;
  for (const std::string_view key : {"index", "time", "kind", "agent", "user", "session", "call_id", "tool", "verdict"})
    cells.push_back(take_first(rest, {key}));
  for (const std::string_view key : {"score", "data", "untrusted", "egress", "impact"})
    cells.push_back(cell_text(rest["risk"][key]));
  rest.erase("risk");
  for (const std::string_view key : {"rules", "confined", "approval"}) cells.push_back(take_first(rest, {key}));
  cells.push_back(take_first(rest, {"by", "approver"}));
  cells.push_back(take_first(rest, {"vote", "outcome", "end", "state", "mode", "purpose"}));

  const Json& content = payload.content;
  const rules::DecisionPayload call = rules::DecisionPayload::from(content);
  cells.push_back(payload.erased && record.is<record::Decision>() ? "(erased)" : arguments_text(call.request.args));
  cells.push_back(call.given_reason());
  for (const std::string_view facet : {"destination", "file"})
    cells.push_back(join(audit::values_of(*audit::find_facet(facet), record, content), ", "));
  cells.push_back(call.request.principal);
  Json words = content;
  cells.push_back(take_first(words, {"text", "note", "why", "error", "problem", "findings", "params"}));
  cells.emplace_back(payload.erased ? "true" : "");
  cells.push_back(rest.members().empty() ? "" : rest.dump());

  for (std::string& cell : cells) cell = csv_cell(cell);
  return join(cells, ",") + "\r\n";
}

}  // namespace interlock::review
