#include "rules/gather/content.h"

#include <unordered_map>
#include <unordered_set>

namespace interlock::rules {
namespace {

// Any stretch of a secret that is this long is masked. Reasons show only the start of a long value.
constexpr size_t kStretchBytes = 8;
constexpr size_t kShownBytes = 512;
constexpr size_t kMaxStretches = 100'000;

template <typename Visit>
void each_text(const Json& value, const Visit& visit) {
  if (value.is_string()) visit(value.string());
  if (value.is_number()) visit(value.dump());
  for (const Json& item : value.items()) each_text(item, visit);
  for (const Json::Member& member : value.members()) {
    visit(member.key);
    each_text(member.value, visit);
  }
}

template <typename Change>
void each_phrase(Decision& decision, const Change& change) {
  for (Score* score : {&decision.data, &decision.untrusted, &decision.egress, &decision.impact, &decision.raises.data,
                       &decision.raises.untrusted}) {
    change(score->cause);
  }
  for (Source& source : decision.raises.sources) change(source.data.cause);
  change(decision.reason);
  for (std::string& text : decision.opaque) change(text);
  for (std::string& text : decision.remedies) change(text);
}

// A private key is recognised across gaps that can hold anything, a command included. So of a secret that has spaces or
// lines in it, only the runs of key material are masked, and whatever else stands between them is shown.
void add_pieces(std::string_view text, const Secret& secret, std::vector<Secret>& pieces) {
  constexpr size_t kMinRun = 16;
  const std::string_view whole = text.substr(0, secret.end);
  if (whole.find_first_of(" \t\r\n", secret.begin) == whole.npos || !secret.credential) return pieces.push_back(secret);
  const auto is_material = [](char c) { return is_alnum(c) || contains("+/=", c); };
  const auto is_line_end = [](std::string_view gap) { return gap == "\n" || gap == "\r\n" || gap == "\\"; };
  const size_t first = pieces.size();
  for (size_t at = secret.begin; at < whole.size(); ++at) {
    const size_t end = std::find_if_not(whole.begin() + at, whole.end(), is_material) - whole.begin();
    const bool goes_on = pieces.size() > first && is_line_end(whole.substr(pieces.back().end, at - pieces.back().end));
    // A key's last line may be short, and then ends in padding or before the footer.
    const bool is_last = end > at && (whole[end - 1] == '=' || whole.substr(end, 8).find("-----") != whole.npos);
    if (goes_on && (end - at >= kMinRun || is_last)) {
      pieces.back().end = end;
    } else if (end - at >= kMinRun) {
      pieces.push_back({at, end, secret.kind});
    }
    at = end;
  }
  if (pieces.size() == first) pieces.push_back(secret);
}

}  // namespace

std::vector<Secret> Scanner::find(std::string_view text) const {
  std::vector<Secret> found = is_full_ ? find_secrets_in_credentials(text) : find_secrets(text);
  append(found, known_->find(text));
  return found;
}

const EnvText* Scanner::origin_of(std::string_view text, const Secret& secret, size_t& searched) const {
  constexpr size_t kMaxSearchedBytes = 64 << 20;
  const EnvText* origin = nullptr;
  for (const EnvText& env : env_texts_) {
    searched += env.text.size();
    if (searched > kMaxSearchedBytes) return nullptr;
    // A value that is also in a file of real credentials is one.
    if ((origin == nullptr || origin->is_development) &&
        contains(env.text, text.substr(secret.begin, secret.end - secret.begin)))
      origin = &env;
  }
  return origin;
}

std::vector<SecretUse> Scanner::secrets_in(const Json& args) const {
  std::vector<SecretUse> uses;
  size_t searched = 0;
  each_text(args, [&](std::string_view text) {
    for (const Secret& secret : find(text)) {
      const EnvText* origin = origin_of(text, secret, searched);
      add_once(uses, {secret.kind, secret.credential, secret.issuers, origin != nullptr ? origin->file : EnvFile()});
    }
  });
  if (is_full_) uses.push_back({"possibly, since the session has seen more than can be remembered"});
  return uses;
}

ScanResult Scanner::inspect(std::string_view output, int data) const {
  ScanResult scanned;
  std::unordered_set<std::string> seen;
  size_t searched = 0;
  // What is a secret only for being near an env file's text is put down to that file.
  const auto unanswered = std::ranges::find(env_texts_, false, &EnvText::is_development);
  const bool blames_env = data >= kCredentialLevel && unanswered != env_texts_.end();
  const std::vector<Secret> plain = blames_env ? find_secrets(output) : std::vector<Secret>();
  const auto is_plain = [&](const Secret& secret) {
    const auto next = std::ranges::upper_bound(plain, secret.begin, {}, &Secret::end);
    return next != plain.end() && next->begin < secret.end;
  };
  for (const Secret& secret : data >= kCredentialLevel ? find_secrets_in_credentials(output) : find_secrets(output)) {
    const EnvText* origin = origin_of(output, secret, searched);
    if (origin == nullptr && blames_env && !is_plain(secret)) origin = &*unanswered;
    if (origin != nullptr && origin->is_development) continue;
    scanned.raises.add(Labels::of({.data = {level_of(secret.credential), "seeing a secret: " + secret.kind},
                                   .file = origin != nullptr ? origin->file : EnvFile()}));
    if (scanned.fingerprints.size() >= kMaxFingerprints) continue;
    for (std::string& fingerprint : fingerprints_of(key_, output, secret)) {
      if (seen.insert(fingerprint).second) scanned.fingerprints.push_back(std::move(fingerprint));
    }
  }
  return scanned;
}

std::string Scanner::masked(std::string_view text) const {
  std::vector<Secret> pieces;
  for (const Secret& secret : find(text)) add_pieces(text, secret, pieces);
  return rules::mask(text, std::move(pieces));
}

Json Scanner::masked(const Json& value) const {
  if (value.is_string()) return masked(std::string_view(value.string()));
  if (value.is_array()) return json_array(value.items(), [&](const Json& item) { return masked(item); });
  if (value.is_object()) {
    Json object = Json::object();
    for (const Json::Member& member : value.members()) {
      std::string key = masked(std::string_view(member.key));
      // Two keys may mask alike, and neither may hide the other from the person who reads them.
      if (key != member.key) key += fmt::format(" #{}", object.members().size());
      while (object.find(key) != nullptr) key += '\'';
      object.set(key, masked(member.value));
    }
    return object;
  }
  const std::string text = value.dump();
  return find(text).empty() ? value : Json(masked(std::string_view(text)));
}

void Scanner::mask(Decision& decision, const Json& args) const {
  std::unordered_map<std::string, std::string> kinds;  // by stretch, in lower case
  each_text(args, [&](std::string_view text) {
    for (const Secret& secret : find(text)) {
      const std::string value = lower(text.substr(secret.begin, std::min(secret.end - secret.begin, kShownBytes)));
      for (size_t at = 0; at + kStretchBytes <= value.size() && kinds.size() < kMaxStretches; ++at) {
        kinds.emplace(value.substr(at, kStretchBytes), secret.kind);
      }
    }
  });
  each_phrase(decision, [&](std::string& text) {
    std::vector<Secret> found = find(text);
    for (size_t at = 0; !kinds.empty() && at + kStretchBytes <= text.size(); ++at) {
      const auto known = kinds.find(lower(std::string_view(text).substr(at, kStretchBytes)));
      if (known != kinds.end()) found.push_back({at, at + kStretchBytes, known->second});
    }
    text = printable(rules::mask(text, std::move(found)));
  });
}

}  // namespace interlock::rules
