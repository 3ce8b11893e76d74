#include "rules/evaluate/lookalike.h"

#include "rules/arguments/arguments.h"

namespace interlock::rules {
namespace {

constexpr size_t kMaxWarnings = 8;
constexpr size_t kMaxNameBytes = 300;
constexpr std::array kOftenImitated = {"github.com", "gitlab.com",    "google.com", "microsoft.com", "amazonaws.com",
                                       "apple.com",  "anthropic.com", "openai.com", "paypal.com",    "slack.com"};

std::string spelled_in_ascii(std::string_view text) {
  std::string spelled;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    spelled += bytes.size() == 1 ? std::string(bytes) : fmt::format("\\u{{{:x}}}", uint32_t{code.value_or(0)});
  }
  return spelled;
}

// The same for two names that differ only in letters that look alike.
std::string skeleton(std::string name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kAlike = {
      {{"rn", "m"}, {"vv", "w"}, {"0", "o"}, {"1", "l"}, {"i", "l"}, {"5", "s"}}};
  for (const auto& [from, to] : kAlike) {
    for (size_t at = name.find(from); at != name.npos; at = name.find(from, at + 1)) name.replace(at, from.size(), to);
  }
  return name;
}

// `word` is in lower case, and may be a mail address or have a user before its host.
std::string deceit_in(const std::string& word, const Strings& known) {
  const std::string host = word.substr(word.rfind('@') + 1);
  if (!contains(host, '.') || std::ranges::none_of(word, is_letter)) return "";
  if (!std::ranges::all_of(host, is_ascii)) {
    return fmt::format("{} has letters outside ASCII; it is spelled {}", host, spelled_in_ascii(host));
  }
  if (host.starts_with("xn--") || contains(host, ".xn--")) {
    return fmt::format("{} is an internationalised name, which a browser may show as another", host);
  }
  if (std::ranges::any_of(known, [&](const std::string& domain) { return is_under(host, domain); })) return "";
  for (const std::string& domain : known) {
    if (is_under(skeleton(host), skeleton(domain))) return fmt::format("{} looks like {}, and is not", host, domain);
    const size_t at = word.find(domain);
    if (at != word.npos && at + domain.size() < word.size() && contains(".-@", word[at + domain.size()])) {
      return fmt::format("{} names {}, but leads to {}", word, domain, host);
    }
  }
  return "";
}

Strings known_domains(const Policy& policy) {
  Strings known(kOftenImitated.begin(), kOftenImitated.end());
  for (const auto* patterns : {&policy.network.trusted, &policy.network.packages}) {
    for (const DestinationPattern& pattern : *patterns) {
      const std::string& host = pattern.host();
      if (contains(host, '.')) add_once(known, host.substr(host.starts_with("*.") ? 2 : 0));
    }
  }
  return known;
}

}  // namespace

Strings warnings_about(const Policy& policy, const Json& request) {
  const std::string text = as_text(request);
  const Strings known = known_domains(policy);
  Strings warnings;
  std::string plain = text;
  std::erase_if(plain, [](char c) { return c == '\n' || c == '\t'; });
  if (printable(plain) != plain) warnings.emplace_back("it holds control or invisible characters, shown as escapes");

  const auto is_in_name = [](char c) { return is_alnum(c) || !is_ascii(c) || contains(".-@", c); };
  for (auto start = text.begin(); start != text.end() && warnings.size() < kMaxWarnings;) {
    start = std::find_if(start, text.end(), is_in_name);
    const auto end = std::find_if_not(start, text.end(), is_in_name);
    std::string_view word(start, end);
    word = word.substr(0, word.find_last_not_of('.') + 1);
    const std::string deceit = word.size() <= kMaxNameBytes ? deceit_in(lower(word), known) : "";
    if (!deceit.empty()) add_once(warnings, printable(deceit));
    start = end;
  }
  return warnings;
}

}  // namespace interlock::rules
