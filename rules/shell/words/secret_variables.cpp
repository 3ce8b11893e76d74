#include "rules/shell/words/environment.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxSecretVariables = 16;
constexpr std::string_view kSecretWords = "*TOKEN *SECRET *PASSWORD PASSWD PASS PASSPHRASE PAT APIKEY CREDENTIAL* JWT";
// After these words, the value only tells of a secret.
constexpr std::string_view kAboutWords = "FILE PATH DIR URL URI ID NAME TYPE COUNT LIMIT ENDPOINT ARN";
constexpr std::string_view kHarmlessKeys = "PUBLIC PUB CACHE SORT PRIMARY PARTITION ISSUE PROJECT OBJECT S3 SSH";

// By the first word of the name.
constexpr std::pair<std::string_view, std::string_view> kVariableIssuers[] = {
    {"GITHUB GH", "github.com githubusercontent.com"},
    {"GITLAB", "gitlab.com"},
    {"AWS", "amazonaws.com"},
    {"GOOGLE GEMINI GCP", "googleapis.com"},
    {"ANTHROPIC", "anthropic.com"},
    {"OPENAI", "openai.com"},
    {"HF HUGGINGFACE", "huggingface.co"},
    {"SLACK", "slack.com"},
    {"STRIPE", "stripe.com"},
    {"SENTRY", "sentry.io"},
    {"LINEAR", "linear.app"},
    {"NOTION", "notion.com"},
    {"CLOUDFLARE CF", "cloudflare.com"},
    {"VERCEL", "vercel.com"},
    {"DIGITALOCEAN", "digitalocean.com"},
};

// In capitals, as the environment's are, and so not a script's own $key or $token.
bool is_secret_name(const Strings& words) {
  if (words.empty() || is_among(words.back(), kAboutWords)) return false;
  const bool is_key = words.size() > 1 && words.back() == "KEY" && !is_among(words[words.size() - 2], kHarmlessKeys);
  return is_key || any_is_among(words, kSecretWords);
}

}  // namespace

void add_secret_variables(const Field& field, std::vector<SecretUse>& secrets) {
  if (field.kind != Field::Kind::unknown) return;
  const std::string_view text = field.text;
  for (size_t at = text.find('$', field.fixed); at != text.npos; at = text.find('$', at + 1)) {
    const std::string_view rest = text.substr(at + (text.substr(at).starts_with("${") ? 2 : 1));
    const auto end = std::ranges::find_if_not(rest, is_word_character);
    const std::string name(rest.begin(), end);
    const Strings words = tokens(name, "_");
    if (!is_secret_name(words)) continue;
    // One that is nobody's own stands for all the rest.
    if (secrets.size() >= kMaxSecretVariables) return add_once(secrets, {"other variables"});
    SecretUse secret{"$" + shorten(name, 80)};
    for (const auto& [names, issuers] : kVariableIssuers) {
      if (is_among(words.front(), names)) secret.issuers = tokens(issuers);
    }
    add_once(secrets, secret);
  }
}

}  // namespace interlock::rules::shell
