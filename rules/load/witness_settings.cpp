#include "base/url/host.h"
#include "rules/load/tables.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxWitnesses = 16;
constexpr std::string_view kAddCheckpoint = "/add-checkpoint";

Result<std::string> read_witness_url(const Node& node) {
  TRY_SET(const std::string written, node.string());
  std::string_view text = trim(written);
  const Result<Url> url = Url::parse(text);
  if (!url || (url->scheme != "http" && url->scheme != "https") || text.find_first_of("?# \t\r\n") != text.npos)
    return node.error("write the URL as https://HOST[:PORT][/PREFIX], or with http://, and with no password or query");
  while (text.ends_with('/')) text.remove_suffix(1);
  return fmt::format("{}{}", text, text.ends_with(kAddCheckpoint) ? "" : kAddCheckpoint);
}

Result<WitnessSettings> read_witness(const Node& table) {
  TRY(table.allow_keys({"url", "key", "every_seconds", "ca_file", "region"}));
  const Node* url = table.find("url");
  const Node* key = table.find("key");
  if (url == nullptr || key == nullptr) return table.error(R"(a witness needs its "url" and its "key")");
  TRY_SET(const std::string key_text, key->string());
  const Result<WitnessKey> parsed = WitnessKey::parse(key_text);
  if (!parsed) return key->error(parsed.error().message);
  WitnessSettings witness{*parsed};
  TRY_SET(witness.url, read_witness_url(*url));
  TRY(table.read("ca_file", witness.ca_file));
  TRY(table.read("every_seconds", witness.every_seconds, 1, 3600));
  return witness;
}

}  // namespace

Result<std::vector<WitnessSettings>> read_witness_tables(const Node& document) {
  std::vector<WitnessSettings> witnesses;
  for (const Node* table : document.items("witness")) {
    if (witnesses.size() == kMaxWitnesses)
      return table->error(fmt::format("a policy has at most {} witnesses", kMaxWitnesses));
    TRY_SET(WitnessSettings witness, read_witness(*table));
    if (std::ranges::count(witnesses, witness.key, &WitnessSettings::key) > 0)
      return table->error("another witness has this key; keep one");
    witnesses.push_back(std::move(witness));
  }
  return witnesses;
}

}  // namespace interlock::rules
