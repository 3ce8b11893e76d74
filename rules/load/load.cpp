#include "rules/load/load.h"

#include <set>

#include "base/crypto/crypto.h"
#include "base/os/files.h"
#include "rules/embedded.h"
#include "rules/load/notify_settings.h"
#include "rules/load/residency.h"
#include "rules/load/settings.h"
#include "rules/load/witness_settings.h"

namespace interlock::rules {
namespace {

constexpr int64_t kPolicyVersion = 1;

std::vector<const Node*> tables_of(const Node& document, std::string_view key) {
  const Node* list = document.find(key);
  return list != nullptr ? list->items() : std::vector<const Node*>();
}

class Loader {
 public:
  Loader(Policy& policy, std::vector<EmbeddedFile> packs) : policy_(policy), available_(std::move(packs)) {}

  // `prefix` is "" for the user's file, and "NAME:" for a pack.
  Result<void> add_document(const Node& document, const std::string& prefix) {
    if (prefix.empty() && document.find("extends") == nullptr) TRY(add_pack("default", document));
    for (const Node* pack : tables_of(document, "extends")) {
      TRY_SET(const std::string name, pack->string());
      TRY(add_pack(lower(trim(name)), *pack));
    }
    const RuleContext context{policy_.programs, policy_.network.trusted, policy_.network.packages};
    std::set<std::string> seen;
    for (const Node* table : tables_of(document, "rule")) {
      TRY_SET(Rule rule, parse_rule(*table, context));
      const Node& id = *table->find("id");
      if (!seen.insert(rule.id).second) return id.error(fmt::format("another rule has the id \"{}\"", rule.id));
      // The project's tests check the packs' examples, which a user's own lists and programs could upset.
      if (!prefix.empty()) rule.examples.clear();
      if (!rule.reads.empty() || !rule.writes.empty() || contains(rule.id, ':')) file_rules_ += table->json().dump();
      TRY(add_rule(std::move(rule), prefix, id));
    }
    return {};
  }

  RuleSet take_rules() {
    std::erase_if(rules_, [](const Rule& rule) { return !rule.enabled; });
    return RuleSet(std::move(rules_));
  }
  Json take_packs() { return std::move(packs_); }
  const std::string& file_rules() const { return file_rules_; }

 private:
  Result<void> add_pack(const std::string& name, const Node& place) {
    if (packs_.find(name) != nullptr) return {};
    Strings names;
    for (const EmbeddedFile& file : available_) {
      names.emplace_back(file.name);
      if (file.name != name) continue;
      packs_.set(name, file.text);
      TRY_SET(const Node document, Node::parse(file.text, "pack " + name));
      return add_document(document, name + ":");
    }
    return place.error(fmt::format("there is no pack \"{}\"; there are {}", name, join(names, ", ")));
  }

  Result<void> add_rule(Rule rule, const std::string& prefix, const Node& place) {
    if (!contains(rule.id, ':')) {
      rule.id.insert(0, prefix);
      rules_.push_back(std::move(rule));
      return {};
    }
    std::vector<std::string_view> ids;
    for (Rule& earlier : rules_) {
      if (earlier.id == rule.id) {
        earlier = std::move(rule);
        return {};
      }
      if (contains(earlier.id, ':')) ids.push_back(earlier.id);
    }
    const std::string hint = ids.empty() ? "" : fmt::format("; the nearest is \"{}\"", nearest(rule.id, ids));
    return place.error(fmt::format("an id with a colon replaces a pack's rule, and no pack in \"extends\" has \"{}\"{}",
                                   rule.id, hint));
  }

  Policy& policy_;
  std::vector<EmbeddedFile> available_;
  std::vector<Rule> rules_;
  Json packs_ = Json::object();
  std::string file_rules_;
};

Result<std::shared_ptr<const Policy>> load_with(std::vector<EmbeddedFile> packs, std::string_view text,
                                                std::string_view file) {
  TRY_SET(const std::string decoded, decode_document(text, file));
  TRY_SET(const Node document, Node::parse(decoded, file));
  if (const Node* version = document.find("version"); version != nullptr && version->json() != Json(kPolicyVersion)) {
    return version->error(fmt::format("this Interlock reads policies of version = {} only", kPolicyVersion));
  }
  TRY(document.allow_keys({"rule", "program", "version", "extends", "mode", "unmatched", "thresholds", "approvals",
                           "retention", "network", "limits", "sandbox", "storage", "notify", "witness", "region"}));
  auto policy = std::make_shared<Policy>();
  TRY(read_settings(document, *policy));
  TRY_SET(policy->notify, read_notify_tables(document));
  TRY_SET(policy->witnesses, read_witness_tables(document));
  TRY_SET(policy->region, read_residency(document));
  TRY_SET(policy->programs, shell::Programs::load(tables_of(document, "program")));

  Loader loader(*policy, std::move(packs));
  TRY(loader.add_document(document, ""));
  policy->rules = loader.take_rules();
  policy->source = Json::object({{"text", decoded}, {"packs", loader.take_packs()}});
  policy->hash = to_hex(sha256({policy->source.dump()}));
  const Json sandbox = document.json()["sandbox"];
  const Json settings = Json::Array{sandbox["hidden"], sandbox["read_only"], policy->watch, policy->ask_at};
  policy->file_rules_hash = to_hex(sha256({loader.file_rules(), settings.dump()}));
  return policy;
}

}  // namespace

Result<std::shared_ptr<const Policy>> load_policy(std::string_view text, std::string_view file) {
  TRY_SET(std::shared_ptr<const Policy> policy, load_with(pack_files(), text, file));
  TRY(check_examples(*policy));
  return policy;
}

Result<std::shared_ptr<const Policy>> load_recorded_policy(const Json& source) {
  std::vector<EmbeddedFile> packs;
  for (const Json::Member& pack : source["packs"].members()) packs.push_back({pack.key, pack.value.string()});
  return load_with(std::move(packs), source["text"].string(), "the recorded policy");
}

Result<std::shared_ptr<const Policy>> load_policy_file(const std::string& path, bool optional) {
  if (optional && !exists(path)) return load_policy("", path);
  TRY_SET(const std::string text, read_file(path, kMaxDocumentBytes));
  return load_policy(text, path);
}

}  // namespace interlock::rules
