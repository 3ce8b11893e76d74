#include "audit/query/facets.h"

#include <clocale>
#include <cwctype>

#include "base/text/path.h"
#include "base/url/host.h"

namespace interlock::audit {
namespace {

using record::Decision;
using record::Record;

struct NameAndPort {
  std::string_view name;
  std::string_view port;  // may be empty
};

NameAndPort split_port(std::string_view place) {
  const size_t colon = place.rfind(':');
  if (colon == place.npos || !parse_count(place.substr(colon + 1))) return {place, ""};
  return {place.substr(0, colon), place.substr(colon + 1)};
}

Strings pieces_between(std::string_view text, std::string_view separators) {
  Strings pieces;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, at), text.size());
    if (end > at) pieces.emplace_back(text.substr(at, end - at));
    at = end + 1;
  }
  return pieces;
}

std::string place_of(const Json& destination) {
  const std::string& text = destination["text"].string();
  if (destination["kind"].string() == "url") {
    if (const auto url = Url::parse(text)) return url->endpoint.text();
  }
  const auto [name, port] = split_port(text);
  return fold_case(port == "0" ? name : text);
}

Strings destinations_in(const Record& record, const Json& payload) {
  Strings found;
  for (const Json& part : payload["facts"]["parts"].items()) {
    for (const Json& destination : part["destinations"].items()) found.push_back(place_of(destination));
  }
  for (const Json& destination : payload["sends_to"].items()) found.push_back(place_of(destination));
  if (record.is<record::Connection>()) found.push_back(lower(payload["to"].string()));
  for (const Json& held : payload["held"].items()) found.push_back(lower(held["destination"].string()));
  return found;
}

Strings files_in(const Record&, const Json& payload) {
  const std::string& opened = payload["path"].string();
  const std::string& workspace = payload["workspace"].string();
  Strings found = {opened.empty() || workspace.empty() ? opened : join_path(workspace, opened)};
  const auto take = [&](const Json& files) {
    for (const Json& file : files.items()) {
      found.push_back(file["path"].string());
      for (const Json& alias : file["aliases"].items()) found.push_back(alias.string());
    }
  };
  for (const Json& part : payload["facts"]["parts"].items()) take(part["files"]);
  for (const std::string_view list : {"files", "planted", "cleared", "written"}) take(payload[list]);
  return found;
}

// The text that a method of Record gives.
template <auto kGet>
Strings text_of(const Record& record, const Json&) {
  return {std::string((record.*kGet)())};
}

// What a member holds, if the record is of the member's kind.
template <typename Kind, auto kMember>
Strings member_of(const Record& record, const Json&) {
  const Kind* body = record.as<Kind>();
  const Json value = body != nullptr ? codec::write(body->*kMember) : Json();
  return value.is_string() ? Strings{value.string()} : value.strings();
}

Strings verdicts_of(const Record& record, const Json&) {
  std::string verdict = effective_verdict(record);
  return verdict == "watched" ? Strings{"watched", "allow"} : Strings{std::move(verdict)};
}

Strings policies_of(const Record& record, const Json&) {
  return {record.policy(), record.is<Decision>() ? record.as<Decision>()->host_policy : ""};
}

Strings score_of(const Record& record, const Json&) {
  return {record.is<Decision>() ? std::to_string(record.as<Decision>()->risk.score()) : ""};
}

Strings principal_in(const Record&, const Json& payload) {
  return {fold_case(payload["request"]["principal"].string())};
}

bool is_same_place(std::string_view wanted, std::string_view value) {
  const auto [name, port] = split_port(wanted);
  const auto [its_name, its_port] = split_port(value);
  if (!port.empty() && port != its_port) return false;
  if (matches_wildcard(name, its_name)) return true;
  const bool is_domain = !name.empty() && is_letter(name.back()) && !contains(name, '@');
  return is_domain && its_name.size() > name.size() && its_name.ends_with(name) &&
         contains(".@", its_name[its_name.size() - name.size() - 1]);
}

bool is_on_path(std::string_view wanted, std::string_view path) {
  const Strings run = pieces_between(wanted, "/");
  const Strings parts = pieces_between(path, "/");
  const auto fits = [](const std::string& part, const std::string& pattern) { return matches_wildcard(pattern, part); };
  const auto found = std::search(parts.begin(), parts.end(), run.begin(), run.end(), fits);
  return found != parts.end() && (!wanted.starts_with('/') || (found == parts.begin() && path.starts_with('/')));
}

Result<std::string> tidy_destination(std::string_view typed) {
  if (typed.starts_with('@')) return "*" + fold_case(typed);
  if (!contains(typed, "://")) {
    // Hosts are recorded in one spelling: without a final dot, and an address in its shortest form.
    const auto [name, port] = split_port(typed);
    const Result<Host> host = Host::parse(name);
    if (host && (host->address() || name.ends_with('.')))
      return port.empty() ? host->text() : fmt::format("{}:{}", host->text(), port);
    return fold_case(typed);
  }
  const auto url = Url::parse(typed);
  if (!url || pieces_between(typed, "/?#").size() > 2) {
    return invalid("--destination takes a host, a mail address or a name; find a whole URL with --text");
  }
  return url->endpoint.text();
}

bool holds_text(const Json& value, std::string_view folded, bool with_keys) {
  if (value.is_string()) return contains(fold_case(value.string()), folded);
  if (value.is_number()) return with_keys && contains(value.dump(), folded);
  return std::ranges::any_of(value.items(), [&](const Json& item) { return holds_text(item, folded, with_keys); }) ||
         std::ranges::any_of(value.members(), [&](const Json::Member& member) {
           return (with_keys && contains(fold_case(member.key), folded)) ||
                  holds_text(member.value, folded, with_keys || member.key == "args" || member.key == "output");
         });
}

}  // namespace

const std::vector<Facet>& facets() {
  using enum Facet::Kind;
  // The rarest first, since the index stops at the first that no record has.
  static const std::vector<Facet> all = {
      {"call", field, text_of<&Record::call_id>},
      {"request", field, text_of<&Record::approval>},
      {"session", field, [](const Record& record, const Json&) { return Strings{record.subject().session}; }},
      {"approver", field, text_of<&Record::approver>},
      {"operator", field, text_of<&Record::by>},
      {"vote", field, member_of<record::Approval, &record::Approval::vote>},
      {"would", field, member_of<Decision, &Decision::would>},
      {"deciding_rule", field, member_of<Decision, &Decision::deciding_rules>},
      {"rule", field, member_of<Decision, &Decision::rules>},
      {"tool", field, member_of<Decision, &Decision::tool>},
      {"verdict", field, verdicts_of},
      {"outcome", field, member_of<record::Outcome, &record::Outcome::outcome>},
      {"agent", field, [](const Record& record, const Json&) { return Strings{record.subject().agent}; }},
      {"kind", field, text_of<&Record::kind>},
      {"policy", field, policies_of},
      {"score", number, score_of},
      {"destination", payload, destinations_in},
      {"file", payload, files_in},
      {"principal", payload, principal_in},
      {"day", time, [](const Record& record, const Json&) { return Strings{record.time.substr(0, 10)}; }},
      {"hour", time, [](const Record& record, const Json&) { return Strings{record.time.substr(0, 13) + ":00Z"}; }}};
  return all;
}

const Facet* find_facet(std::string_view name) {
  const auto found = std::ranges::find(facets(), name, &Facet::name);
  return found == facets().end() ? nullptr : &*found;
}

Strings values_of(const Facet& facet, const Record& record, const Json& payload) {
  Strings values = facet.read(record, payload);
  std::erase(values, "");
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

Strings counted_values_of(const Facet& facet, const Record& record, const Json& payload) {
  if (facet.name == "verdict" && record.verdict()) return {effective_verdict(record)};
  const Decision* decision = record.as<Decision>();
  if (facet.name == "policy" && decision != nullptr && !decision->host_policy.empty()) return {decision->host_policy};
  return values_of(facet, record, payload);
}

std::string effective_verdict(const Record& record) {
  if (const Decision* decision = record.as<Decision>()) {
    if (decision->unjudged) return "unjudged";
    if (decision->verdict == Verdict::allow && decision->would) return "watched";
  }
  const std::optional<Verdict> verdict = record.verdict();
  return std::string(verdict ? name_of(*verdict) : "");
}

std::string Facet::option() const {
  std::string option = fmt::format("--{}", name);
  std::ranges::replace(option, '_', '-');
  return option;
}

Result<std::string> tidy_value(const Facet& facet, std::string_view typed) {
  if (trim(typed).empty()) return invalid("{} needs a value, and was given nothing", facet.option());
  if (facet.name == "destination") return tidy_destination(trim(typed));
  if (facet.name == "file") {
    while (typed.starts_with("./") || typed.starts_with("~/")) typed.remove_prefix(2);
    if (typed.empty() || typed == ".") return invalid("--file takes a name or a path, such as .env or /etc");
    if (typed.starts_with('/')) return normal_path(typed);
    if (includes(split(typed, '/'), "..")) return invalid("--file cannot tell where .. leads; give the full path");
  }
  if (facet.name == "kind" && !includes(record::kinds(), lower(trim(typed))))
    return invalid(R"(there is no kind "{}"; did you mean "{}"?)", shorten(typed, 64),
                   nearest(lower(trim(typed)), record::kinds()));
  const std::vector<std::string_view> caseless = {"kind", "verdict", "would", "vote", "outcome", "policy", "principal"};
  return includes(caseless, facet.name) ? fold_case(trim(typed)) : std::string(typed);
}

bool is_match(const Facet& facet, std::string_view wanted, std::string_view value) {
  if (facet.name == "destination") return is_same_place(wanted, value);
  if (facet.is_hash()) return value.starts_with(wanted);
  return facet.name == "file" ? is_on_path(wanted, value) : wanted == value;
}

Strings words_of(const Facet& facet, std::string_view value) {
  if (facet.name == "destination") return pieces_between(split_port(value).name, ".@");
  return facet.name == "file" ? pieces_between(value, "/") : Strings{std::string(value)};
}

std::string fold_case(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii) || !is_utf8(text)) return lower(text);
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) return lower(text);
  std::string folded;
  while (!text.empty()) folded += encode_utf8(::towlower_l(take_character(text).code.value_or(0), unicode));
  return folded;
}

bool has_text(const Json& payload, std::string_view folded) { return holds_text(payload, folded, false); }

}  // namespace interlock::audit
