#include "rules/secrets/randomness.h"
#include "rules/secrets/reading.h"

namespace interlock::rules {
namespace {

struct TokenFormat {
  std::string_view kind;
  std::string_view prefix;  // an RE2 pattern
  std::string_view marks;   // what the rest may hold besides letters and digits
  size_t min_size = 0;      // of the rest
  size_t max_size = 0;
  std::string_view issuers;  // separated by spaces
};

constexpr size_t kLong = 4096;
constexpr std::string_view kGitHub = "github.com githubusercontent.com";

// Sizes are loose where an issuer has changed them or promises none. Package registries are given no issuer, since each
// site has its own mirrors; nor are services that people host themselves.
constexpr TokenFormat kFormats[] = {
    {"AWS access key", "AKIA|ASIA", "", 16, 16, "amazonaws.com"},
    {"GitHub token", "gh[pousr]_", "", 30, 255, kGitHub},
    {"GitHub token", "github_pat_", "_", 40, 255, kGitHub},
    {"GitLab token", "gl(?:pat|dt|rt|ptt|cbt|oas|soat|agent)-", "-_.", 20, 400, "gitlab.com"},
    {"Slack token", "xox[abeprs]-|xapp-[0-9]-", "-", 20, 400, "slack.com"},
    {"Slack webhook", R"(hooks\.slack\.com/(?:services|workflows|triggers)/)", "/", 40, 120, "slack.com"},
    {"Discord webhook", R"(discord(?:app)?\.com/api/webhooks/)", "/-_", 70, 120, "discord.com discordapp.com"},
    {"Stripe key", "[sr]k_live_", "", 20, 255, "stripe.com"},
    {"webhook secret", "whsec_", "+/", 24, 100, ""},
    {"Google API key", "AIza", "-_", 35, 35, "googleapis.com"},
    {"Google client secret", "GOCSPX-", "-_", 24, 40, "googleapis.com accounts.google.com"},
    {"Google access token", R"(ya29\.)", "-_.", 40, kLong, "googleapis.com"},
    {"Anthropic key", "sk-ant-", "-_", 32, 255, "anthropic.com"},
    {"OpenAI key", "sk-(?:proj|svcacct|admin)-", "-_", 32, 255, "openai.com"},
    {"OpenRouter key", "sk-or-v1-", "", 64, 64, "openrouter.ai"},
    {"API key", "sk-", "", 32, 100, ""},  // older OpenAI keys, and many others that copied the form
    {"Groq key", "gsk_", "", 48, 60, "groq.com"},
    {"xAI key", "xai-", "", 70, 100, "x.ai"},
    {"Replicate token", "r8_", "", 37, 40, "replicate.com"},
    {"Hugging Face token", "hf_", "", 30, 40, ""},
    {"npm token", "npm_", "", 36, 36, ""},
    {"PyPI token", "pypi-Ag", "-_", 50, kLong, ""},
    {"RubyGems key", "rubygems_", "", 48, 48, ""},
    {"Docker token", "dckr_[op]at_", "-_", 27, 64, ""},
    {"SendGrid key", R"(SG\.)", "-_.", 60, 70, "sendgrid.com"},
    {"Twilio key", "SK[0-9a-f]{4}", "", 28, 28, "twilio.com"},
    {"DigitalOcean token", "do[opr]_v1_", "", 64, 64, "digitalocean.com"},
    {"Vault token", R"(hv[sbr]\.)", "-_", 24, kLong, ""},
    {"age key", "AGE-SECRET-KEY-1", "", 58, 58, ""},
    {"Shopify token", "shp(?:at|ca|pa|ss)_", "", 32, 32, "myshopify.com shopify.com"},
    {"Square token", "sq0(?:atp|csp)-", "-_", 22, 60, "squareup.com"},
    {"Atlassian token", "ATATT3", "-_=", 100, 400, "atlassian.com atlassian.net"},
    {"Interlock token", "ilk_", "", 64, 64, ""},
    {"Linear key", "lin_api_", "", 40, 40, "linear.app"},
    {"Notion token", "ntn_", "", 40, 50, "notion.com"},
    {"Databricks token", "dapi[0-9a-f]{2}", "", 30, 30, "databricks.com azuredatabricks.net"},
    {"Doppler token", R"(dp\.(?:pt|st|sa|ct)\.)", "-_.", 40, 100, "doppler.com"},
    {"Grafana token", "glsa_|glc_", "_+/", 32, 400, "grafana.com grafana.net"},
    {"Postman key", "PMAK-", "-", 59, 59, "getpostman.com postman.com"},
    {"Pulumi token", "pul-", "", 40, 40, "pulumi.com"},
    {"Sentry token", "sntry[su]_", "_+/=", 60, 400, "sentry.io"},
    {"Supabase key", "sbp_|sb_secret_", "-_", 30, 64, "supabase.com supabase.co"},
    {"Tailscale key", "tskey-", "-", 24, 120, "tailscale.com"},
    {"1Password token", "ops_eyJ", "-_+/", 200, kLong, "1password.com"},
};

// The end of the "END … KEY-----" line that starts at `at`.
size_t end_of_footer(std::string_view text, size_t at) {
  const size_t name_end = end_of_run(text, at, [](char c) { return c == ' ' || is_digit(c) || is_upper(c); });
  return end_of_run(text, name_end, [](char c) { return c == '-'; });
}

Reading read_token(const Cue& cue, const TokenFormat& format) {
  if (!is_word_start(cue.text, cue.begin)) return {};
  const size_t run_end =
      end_of_run(cue.text, cue.end, [&](char c) { return is_alnum(c) || contains(format.marks, c); });
  std::string_view rest = cue.text.substr(cue.end, run_end - cue.end);
  while (rest.ends_with('.')) rest.remove_suffix(1);
  if (rest.size() < format.min_size || rest.size() > format.max_size || is_placeholder(rest)) return {run_end};
  // Sixteen capitals are too few to look random reliably, and prefix and size say enough.
  const bool is_capitals = std::ranges::none_of(rest, is_lower);
  if (rest.size() < 20 ? !is_capitals : !could_be_random(rest)) return {run_end};

  return {run_end, Secret{cue.begin, cue.end + rest.size(), std::string(format.kind), true, tokens(format.issuers)}};
}

Reading read_web_token(const Cue& cue) {
  constexpr size_t kMinSignatureSize = 20;
  if (!is_word_start(cue.text, cue.begin)) return {};
  const size_t header_end = end_of_run(cue.text, cue.end, is_base64url);
  // Encoded JSON without a signature is a cursor or a source map.
  if (!cue.text.substr(header_end).starts_with(".ey")) return {header_end};
  const size_t claims_end = end_of_run(cue.text, header_end + 1, is_base64url);
  if (!cue.text.substr(claims_end).starts_with('.')) return {claims_end};
  const size_t end = end_of_run(cue.text, claims_end + 1, is_base64url);
  const std::string_view signature = cue.text.substr(claims_end + 1, end - claims_end - 1);
  const bool is_sample = has_sample_claims(cue.text.substr(cue.begin, end - cue.begin)) || is_placeholder(signature);
  if (signature.size() < kMinSignatureSize || is_sample) return {end};
  return {end, Secret{cue.begin, end, "JSON web token"}};
}

// Looks for lines of key material and lets anything short stand between them, since a key reaches us with headers,
// line numbers, "\n" escapes, quotes or a diff's marks.
Reading read_private_key(const Cue& cue) {
  constexpr size_t kMaxHeadersSize = 256;
  constexpr size_t kMaxGap = 96;
  constexpr size_t kMinLineSize = 16;
  constexpr size_t kMinMaterial = 40;
  const std::string_view text = cue.text;
  size_t material = 0;
  size_t end = cue.end;
  size_t at = cue.end;
  for (; at < text.size() && at - end <= (material > 0 ? kMaxGap : kMaxHeadersSize); ++at) {
    const std::string_view word = text.substr(at, end_of_run(text, at, is_base64) - at);
    if (text_before(text, at, 2) == "--" || text_before(text, at, 2) == "- ") {
      if (word == "END") end = end_of_footer(text, at);
      if (word == "END" || word == "BEGIN") break;
    }
    at += word.size();
    if (word.size() >= kMinLineSize && looks_random(word)) {
      material += word.size();
      end = at;
    }
  }
  if (material < kMinMaterial) return {at};
  size_t begin = cue.begin;
  while (begin > 0 && cue.begin - begin < 5 && text[begin - 1] == '-') --begin;
  return {at, Secret{begin, end, std::string(kPrivateKey)}};
}

}  // namespace

bool has_sample_claims(std::string_view token) {
  // The subject 1234567890, and {"some":"payload"}.
  return contains(token, ".eyJzdWIiOiIxMjM0NTY3ODkw") || contains(token, ".eyJzb21lIjoicGF5bG9hZCJ9.");
}

std::vector<Reader> token_readers() {
  std::vector<Reader> readers = {
      {"BEGIN (?:[A-Z0-9]+ ){0,2}PRIVATE KEY(?: BLOCK)? ?----|Private-Lines: ", Evidence::form, read_private_key},
      {"eyJ", Evidence::form, read_web_token}};
  for (const TokenFormat& format : kFormats)
    readers.push_back({format.prefix, Evidence::form, [&format](const Cue& cue) { return read_token(cue, format); }});
  return readers;
}

}  // namespace interlock::rules
