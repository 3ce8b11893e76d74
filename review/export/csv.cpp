#include "review/export/csv.h"

#include "audit/query/facets.h"
#include "audit/search/answers.h"
#include "review/disclosure.h"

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

std::string arguments_in(const Json& payload) {
  const Json& args = payload["request"]["args"];
  if (args.members().size() == 1 && args["command"].is_string()) return args["command"].string();
  return args.is_null() ? "" : args.dump();
}

}  // namespace

std::string csv_header() {
  return "\xef\xbb\xbfrecord,time,kind,agent,user,session,call_id,tool,verdict,score,data,untrusted,egress,impact,"
         "rules,"
         "confined,approval,person,result,arguments,reason,destinations,files,principal,text,erased,details\r\n";
}

bool csv_shows_payload(const Json& envelope) {
  const std::string& kind = envelope["kind"].string();
  return kind != "outcome" && kind != "report" && kind != "policy" && kind != "define";
}

std::string csv_row(const Json& envelope, const audit::Payload& payload) {
  Json rest = envelope;
  if (const std::string standing = audit::standing_of(envelope); !standing.empty()) rest.set("verdict", standing);
  if (const Json& answer = envelope["answer"]; !answer.is_null()) {
    rest.set("approver", json_array(answer["votes"].items(), [](const Json& vote) { return vote["approver"]; }));
    rest.set("state", audit::answer_text(answer)).erase("answer");
  }
  Strings cells;
  for (const std::string_view key : {"index", "time", "kind", "agent", "user", "session", "call_id", "tool", "verdict"})
    cells.push_back(take_first(rest, {key}));
  for (const std::string_view key : {"score", "data", "untrusted", "egress", "impact"})
    cells.push_back(cell_text(envelope["risk"][key]));
  for (const std::string_view key : {"rules", "confined", "approval"}) cells.push_back(take_first(rest, {key}));
  cells.push_back(take_first(rest, {"by", "approver"}));
  cells.push_back(take_first(rest, {"vote", "outcome", "end", "state", "mode", "purpose"}));

  const Json& content = payload.content;
  cells.push_back(payload.erased && envelope["kind"] == Json("decision") ? "(erased)" : arguments_in(content));
  cells.push_back(reason_in(content));
  for (const std::string_view facet : {"destination", "file"})
    cells.push_back(join(audit::values_of(*audit::find_facet(facet), envelope, content), ", "));
  cells.push_back(content["request"]["principal"].string());
  Json words = content;
  cells.push_back(take_first(words, {"text", "note", "why", "error", "problem", "findings", "params"}));
  cells.emplace_back(payload.erased ? "true" : "");
  for (const std::string_view key : {"v", "prev", "payload", "payload_key", "risk"}) rest.erase(key);
  cells.push_back(rest.members().empty() ? "" : rest.dump());

  for (std::string& cell : cells) cell = csv_cell(cell);
  return join(cells, ",") + "\r\n";
}

}  // namespace interlock::review
