#include "rules/facts/codec.h"

namespace interlock::rules {
namespace {

using Names = std::vector<std::string_view>;

const Names kActions = {"read", "write", "remove", "run"};
const Names kReaches = {"", "tree", "some"};
const Names kHoldReaches = {"once", "command", "cause"};
const Names kKinds = {"unknown", "host", "url", "mail", "name"};

template <typename Enum>
std::string_view name_in(const Names& names, Enum value) {
  return names[static_cast<size_t>(value)];
}

template <typename Enum>
Enum value_in(const Names& names, const Json& name) {
  const auto found = std::ranges::find(names, name.string());
  return static_cast<Enum>(found == names.end() ? 0 : found - names.begin());
}

// An object without the members that are false, 0 or empty.
class Sparse {
 public:
  Sparse& put(std::string_view key, Json value) {
    if (value.boolean() || value.integer() != 0 || !value.string().empty() || !value.items().empty() ||
        !value.members().empty()) {
      object_.set(key, std::move(value));
    }
    return *this;
  }
  Json done() { return std::move(object_); }

 private:
  Json object_ = Json::object();
};

template <typename Convert>
auto list_from(const Json& array, Convert convert) {
  std::vector<decltype(convert(array))> list;
  for (const Json& item : array.items()) list.push_back(convert(item));
  return list;
}

Json file_json(const FileUse& use) {
  return Sparse()
      .put("action", name_in(kActions, use.action))
      .put("reach", name_in(kReaches, use.reach))
      .put("path", use.path)
      .put("unknown", !use.known)
      .put("aliases", use.aliases)
      .put("data", use.data)
      .put("untrusted", use.untrusted)
      .put("labelled", use.labelled)
      .put("unlisted", use.unlisted)
      .put("guessed", use.guessed)
      .done();
}

FileUse file_from(const Json& json) {
  return {value_in<FileUse::Action>(kActions, json["action"]),
          value_in<FileUse::Reach>(kReaches, json["reach"]),
          json["path"].string(),
          !json["unknown"].boolean(),
          json["aliases"].strings(),
          static_cast<int>(json["data"].integer()),
          static_cast<int>(json["untrusted"].integer()),
          json["labelled"].string(),
          json["unlisted"].boolean(),
          json["guessed"].boolean()};
}

Json destination_json(const Destination& to) {
  return Sparse().put("kind", name_in(kKinds, to.kind)).put("text", to.text).put("plain_get", to.plain_get).done();
}

Destination destination_from(const Json& json) {
  return {value_in<Destination::Kind>(kKinds, json["kind"]), json["text"].string(), json["plain_get"].boolean()};
}

Json secret_json(const SecretUse& secret) {
  return Sparse().put("kind", secret.kind).put("personal", !secret.credential).put("issuers", secret.issuers).done();
}

SecretUse secret_from(const Json& json) {
  return {json["kind"].string(), !json["personal"].boolean(), json["issuers"].strings()};
}

Json word_json(const Part::Word& word) { return word.known ? Json(word.text) : Json::object({{"unknown", word.text}}); }

Part::Word word_from(const Json& json) {
  return {json.is_string() ? json.string() : json["unknown"].string(), json.is_string()};
}

Json part_json(const Part& part) {
  return Sparse()
      .put("program", part.program)
      .put("words", json_array(part.words, word_json))
      .put("options", part.options)
      .put("values", part.values)
      .put("wrappers", part.wrappers)
      .put("unfamiliar", !part.familiar)
      .put("altered", part.altered)
      .put("inert", part.inert)
      .put("opaque", part.opaque)
      .put("cut_short", part.cut_short)
      .put("literal", part.literal)
      .put("loop", part.loop)
      .put("files", json_array(part.files, file_json))
      .put("destinations", json_array(part.destinations, destination_json))
      .put("acts", json_array(part.acts, [](Act act) { return name_in(act_names(), act); }))
      .put("secrets", json_array(part.secrets, secret_json))
      .done();
}

Part part_from(const Json& json) {
  return {.program = json["program"].string(),
          .words = list_from(json["words"], word_from),
          .options = json["options"].strings(),
          .values = json["values"].strings(),
          .wrappers = json["wrappers"].strings(),
          .familiar = !json["unfamiliar"].boolean(),
          .altered = json["altered"].boolean(),
          .inert = json["inert"].boolean(),
          .opaque = json["opaque"].string(),
          .cut_short = json["cut_short"].boolean(),
          .literal = json["literal"].boolean(),
          .loop = static_cast<int>(json["loop"].integer()),
          .files = list_from(json["files"], file_from),
          .destinations = list_from(json["destinations"], destination_from),
          .acts = list_from(json["acts"], [](const Json& name) { return value_in<Act>(act_names(), name); }),
          .secrets = list_from(json["secrets"], secret_from)};
}

Json score_json(const Score& score) {
  return Sparse()
      .put("level", score.level)
      .put("cause", score.cause)
      .put("rule", score.rule)
      .put("record", std::max<int64_t>(score.record, 0))  // record 0 is the log's origin, and raises nothing
      .done();
}

Score score_from(const Json& json) {
  return {static_cast<int>(json["level"].integer()), json["cause"].string(), json["rule"].string(),
          json["record"].is_null() ? -1 : json["record"].integer()};
}

}  // namespace

Json to_json(const Facts& facts) {
  Json links;
  for (const auto& [name, target] : facts.links) links.set(name, target);
  return Sparse()
      .put("workspace", facts.places.workspace)
      .put("cwd", facts.places.cwd)
      .put("home", facts.places.home)
      .put("interlock", facts.places.interlock)
      .put("policy", facts.places.policy)
      .put("programs", facts.places.programs)
      .put("parts", json_array(facts.parts, part_json))
      .put("secrets", json_array(facts.secrets, secret_json))
      .put("links", std::move(links))
      .done();
}

Json to_json(const std::vector<Destination>& destinations) { return json_array(destinations, destination_json); }

Facts facts_from(const Json& json) {
  Facts facts{{json["workspace"].string(), json["cwd"].string(), json["home"].string(), json["interlock"].string(),
               json["policy"].string(), json["programs"].string()},
              list_from(json["parts"], part_from),
              list_from(json["secrets"], secret_from)};
  for (const Json::Member& link : json["links"].members()) facts.links.emplace(link.key, link.value.string());
  return facts;
}

Json to_json(const Labels& labels) {
  return Sparse().put("data", score_json(labels.data)).put("untrusted", score_json(labels.untrusted)).done();
}

Labels labels_from(const Json& json) { return {score_from(json["data"]), score_from(json["untrusted"])}; }

Json to_json(const SessionState& session) {
  Json counts;
  for (const auto& [rule, count] : session.counts) counts.set(rule, count);
  return Sparse()
      .put("labels", to_json(session.labels))
      .put("vouched", session.vouched)
      .put("counts", std::move(counts))
      .put("redefined", session.redefined)
      .put("pending", to_json(session.pending))
      .done();
}

SessionState session_from(const Json& json) {
  SessionState session{labels_from(json["labels"]), json["vouched"].strings()};
  for (const Json::Member& count : json["counts"].members()) {
    session.counts[count.key] = static_cast<int>(count.value.integer());
  }
  session.redefined = json["redefined"].boolean();
  session.pending = labels_from(json["pending"]);
  return session;
}

Json to_json(const std::vector<Hold>& holds) {
  return json_array(holds, [](const Hold& hold) {
    return Sparse()
        .put("cause", hold.cause)
        .put("reach", name_in(kHoldReaches, hold.reach))
        .put("target", hold.target)
        .done();
  });
}

std::vector<Hold> holds_from(const Json& json) {
  std::vector<Hold> holds;
  for (const Json& hold : json.items()) {
    holds.push_back(
        {hold["cause"].string(), value_in<Hold::Reach>(kHoldReaches, hold["reach"]), hold["target"].string()});
  }
  return holds;
}

Json to_json(const Decision& decision) {
  return Sparse()
      .put("verdict", name_of(decision.verdict))
      .put("would", decision.would ? name_of(*decision.would) : "")
      .put("data", score_json(decision.data))
      .put("untrusted", score_json(decision.untrusted))
      .put("egress", score_json(decision.egress))
      .put("impact", score_json(decision.impact))
      .put("rules", decision.rules)
      .put("opaque", decision.opaque)
      .put("approvals", decision.quorum.people())
      .put("quorum", decision.quorum.json())
      .put("reason", decision.reason)
      .put("remedies", decision.remedies)
      .put("raises", to_json(decision.raises))
      .put("vouches", decision.vouches)
      .put("counted", decision.counted)
      .done();
}

}  // namespace interlock::rules
