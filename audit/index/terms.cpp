#include "audit/index/terms.h"

#include "audit/query/facets.h"
#include "audit/query/folders.h"

namespace interlock::audit::index {
namespace {

constexpr size_t kDigestBytes = 8;

std::string field_term(const Facet& facet, std::string_view value) { return fmt::format("{}={}", facet.name, value); }

// Padded, so that a range of scores is a range of terms.
std::string score_term(int64_t score) { return fmt::format("score={:03}", score); }

// A short digest will do, since each record that is found is tested again.
std::string payload_term(const SecretKey& key, std::string_view name, std::string_view word) {
  const uint64_t digest = key.short_digest(fmt::format("{}={}", name, word));
  std::string term;
  for (size_t i = 0; i < kDigestBytes; ++i) term += static_cast<char>(digest >> (8 * i));
  return term;
}

}  // namespace

Result<SecretKey> key_for_terms(Source& source) {
  TRY_SET(const SecretKey key, source.key(kSystemKey));
  return key.derive("index terms v1");
}

Strings envelope_terms(const record::Record& record) {
  Strings terms;
  for (const Facet& facet : facets()) {
    if (facet.kind != Facet::Kind::field) continue;
    for (const std::string& value : values_of(facet, record, {})) terms.push_back(field_term(facet, value));
  }
  if (const auto* decision = record.as<record::Decision>()) terms.push_back(score_term(decision->risk.score()));
  return terms;
}

Strings payload_terms(const SecretKey& key, const record::Record& record, const Json& payload) {
  Strings terms;
  for (const Facet& facet : facets()) {
    if (!facet.needs_payload()) continue;
    for (const std::string& value : values_of(facet, record, payload)) {
      for (const std::string& word : words_of(facet, value)) terms.push_back(payload_term(key, facet.name, word));
    }
  }
  for (const std::string& word : words_of_folders(payload)) terms.push_back(payload_term(key, "folder", word));
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return terms;
}

std::vector<Lookup> envelope_lookups(const Query& wanted) {
  std::vector<Lookup> lookups;
  for (const Facet& facet : facets()) {
    const auto value = wanted.equal.find(facet.name);
    if (facet.kind != Facet::Kind::field || value == wanted.equal.end()) continue;
    const std::string term = field_term(facet, value->second);
    lookups.push_back({term, facet.is_hash() ? term + "~" : term});
  }
  if (wanted.score) lookups.push_back({score_term(wanted.score->low), score_term(wanted.score->high)});
  return lookups;
}

std::vector<Lookup> payload_lookups(const Query& wanted, const SecretKey& key) {
  std::vector<Lookup> lookups;
  for (const Facet& facet : facets()) {
    const auto value = wanted.equal.find(facet.name);
    if (!facet.needs_payload() || value == wanted.equal.end()) continue;
    std::optional<Strings> folders = facet.name == "file" ? words_of_folders_holding(value->second) : Strings();
    if (!folders) continue;
    for (const std::string& path : facet.name == "file" ? wanted.full_paths : Strings()) {
      for (const std::string& word : words_of(facet, path)) add_once(*folders, word);
    }
    for (std::string& word : *folders) word = payload_term(key, "folder", word);
    for (const std::string& word : words_of(facet, value->second)) {
      if (contains(word, '*')) continue;
      const std::string term = payload_term(key, facet.name, word);
      lookups.push_back({term, term, *folders});
    }
  }
  return lookups;
}

}  // namespace interlock::audit::index
