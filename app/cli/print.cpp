#include "app/cli/print.h"

#include <bit>
#include <cstdio>

#include "base/verdict.h"

namespace interlock::app {
namespace {

size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; });
}

std::string text_of(const Json& value) { return value.is_string() ? value.string() : value.dump(); }

// JSON lets DEL, C1 controls and direction marks stand as they are, and a terminal would obey them.
void print_json_line(const Json& value) {
  const std::string text = value.dump();  // always valid UTF-8
  std::string line;
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at]);
    const std::string_view character = std::string_view(text).substr(at, std::max(std::countl_one(lead), 1));
    at += character.size();
    if (lead < 0x7f || printable(character) == character) {
      line += character;
      continue;
    }
    uint32_t code = lead & (0x7f >> std::countl_one(lead));
    for (const char byte : character.substr(1)) code = (code << 6) | (byte & 0x3f);
    if (code > 0xffff) line += fmt::format("\\u{:04x}", 0xd800 + ((code - 0x10000) >> 10));
    line += fmt::format("\\u{:04x}", code > 0xffff ? 0xdc00 + (code & 0x3ff) : code);
  }
  fmt::print("{}\n", line);
}

void print_request(const Json& request) {
  for (const Json::Member& argument : request["args"].members())
    print_field(argument.key + ":", text_of(argument.value));
  if (const Json* input = request.find("stdin")) print_field("Input", input->string());
  if (request["stream"].boolean()) print_field("Input", "comes live from the caller, and is not part of this request");
  if (const Json* principal = request.find("principal")) print_field("Acts for", principal->string());
}

}  // namespace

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

void print_field(std::string_view name, std::string_view text) {
  // Later lines are marked, so that an agent's text cannot pass for a field of ours.
  const bool is_argument = name.ends_with(':');
  std::string start = fmt::format("{}{:<{}} ", is_argument ? "  " : "", name, is_argument ? 8 : 10);
  for (const std::string_view line : split(text, '\n')) {
    print_line(start + std::string(line));
    start = "         | ";
  }
}

void print_score(std::string_view name, const Json& score) {
  Strings origin;
  if (const Json* rule = score.find("rule")) origin.push_back("rule " + rule->string());
  if (const Json* record = score.find("record")) origin.push_back("record " + record->dump());
  const std::string cited = origin.empty() ? "" : fmt::format(" ({})", join(origin, ", "));
  print_field(name, trim(fmt::format("{:<3} {}{}", score["level"].integer(), score["cause"].string(), cited)));
}

void print_decision(const Json& decision) {
  const auto level = [&](std::string_view name) { return static_cast<int>(decision[name]["level"].integer()); };
  const Risk risk{level("data"), level("untrusted"), level("egress"), level("impact")};
  const std::string would =
      decision["would"].is_null() ? "" : fmt::format(" (watch mode; would {})", decision["would"].string());
  print_field("Verdict", decision["verdict"].string() + would);
  print_field("Reason", decision["reason"].string());
  print_field("Score", fmt::format("{:<3} the higher of a leak, min({}, {}, {}), and of harm, min({}, {})",
                                   risk.score(), risk.data, risk.untrusted, risk.egress, risk.untrusted, risk.impact));
  for (const std::string_view name : {"data", "untrusted", "egress", "impact"}) print_score(name, decision[name]);
  if (const Json* rules = decision.find("rules")) print_field("Rules", join(rules->strings(), ", "));
  for (const std::string& why : decision["opaque"].strings()) print_field("Opaque", why);
  Strings remedies = decision["remedies"].strings();
  const bool by_labels = risk.score() > 0 && (decision["data"].find("record") != nullptr ||
                                              decision["untrusted"].find("record") != nullptr);
  if (!remedies.empty() && by_labels)
    remedies.emplace_back("clear the session's labels: interlock sessions clear SESSION");
  for (const std::string& remedy : remedies) print_field("To pass", remedy);
}

void print_recorded(const Json& view) {
  print_field("Record", fmt::format("{}, at {}", view["record"].integer(), view["time"].string()));
  print_field("Session", fmt::format("{}, of the agent {}", view["session"].string(), view["agent"].string()));
  print_field("Call", fmt::format("{}, {}, in {}", view["tool"].string(),
                                  view["confined"].boolean() ? "confined to the sandbox" : "run by the agent itself",
                                  view["cwd"].string()));
  print_request(view["request"]);
  if (view["masked"].boolean()) print_field("Masked", "a secret is hidden above; --reveal shows it, and is recorded");
  print_decision(Json(view["decision"]).set("verdict", view["verdict"]).set("reason", view["reason"]));
}

std::string record_line(const Json& envelope) {
  Strings details;
  for (const std::string_view key : {"tool", "verdict", "vote", "outcome", "end", "state", "mode", "purpose"}) {
    if (const Json* value = envelope.find(key)) details.push_back(value->string());
  }
  if (const Json* risk = envelope.find("risk")) details.push_back("score=" + (*risk)["score"].dump());
  for (const std::string_view key : {"would", "approval", "approver", "by", "decision", "exit_code", "limit", "data",
                                     "untrusted", "files", "bytes_sent", "bytes_received", "version"}) {
    if (const Json* value = envelope.find(key)) details.push_back(fmt::format("{}={}", key, text_of(*value)));
  }
  const std::string line =
      fmt::format("{:>5}  {}  {:<11} {:<12} {}", envelope["index"].integer(), envelope["time"].string(),
                  envelope["kind"].string(), envelope["session"].string(), join(details, " "));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace interlock::app
