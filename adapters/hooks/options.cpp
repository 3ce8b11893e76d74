#include "adapters/hooks/options.h"

namespace interlock::hooks {
namespace {

constexpr std::array<std::string_view, kHosts.size()> kHostNames = {"claude", "codex", "gemini", "cursor", "copilot"};
constexpr uint64_t kLongestWaitSeconds = 86400;

Result<void> set_valued(Options& options, std::string_view name, const std::string& value) {
  if (name == "--home") {
    // An unset shell variable must not quietly choose another log.
    if (value.empty()) return invalid("--home needs a folder, and was given nothing");
    options.home = value;
    return {};
  }
  const std::optional<uint64_t> seconds = parse_count(trim(value));
  if (!seconds || *seconds > kLongestWaitSeconds) {
    return invalid("--wait takes a whole number from 0 to {}", kLongestWaitSeconds);
  }
  options.wait_seconds = static_cast<int64_t>(*seconds);
  return {};
}

}  // namespace

std::string_view name_of(Host host) { return kHostNames.at(static_cast<size_t>(host)); }

Result<Options> Options::parse(const Strings& words) {
  Options options;
  std::optional<Host> host;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    const auto* const named = std::ranges::find(kHostNames, word);
    if (name == "--home" || name == "--wait") {
      const std::string next = name == word && ++i < words.size() ? words[i] : "";
      TRY(set_valued(options, name, name == word ? next : word.substr(name.size() + 1)));
    } else if (word == "--host-prompt") {
      options.host_prompt = true;
    } else if (word == "--sandbox") {
      options.sandbox = true;
    } else if (word == "--print-config") {
      options.print_config = true;
    } else if (named != kHostNames.end() && !host) {
      host = kHosts.at(named - kHostNames.begin());
    } else if (word != "--json") {
      return invalid(
          "\"{}\" is not known here; the agents are claude, codex, gemini, cursor and copilot, and "
          "`interlock hook --help` has the options",
          shorten(word, 80));
    }
  }
  if (!host) return invalid("name the agent: claude, codex, gemini, cursor or copilot");
  if (options.sandbox && host == Host::cursor) return invalid("--sandbox does not work with Cursor; leave it out");
  options.host = *host;
  return options;
}

Strings Options::words() const {
  Strings words = {"hook", std::string(name_of(host)), "--wait", std::to_string(wait_seconds)};
  if (host_prompt) words.emplace_back("--host-prompt");
  if (sandbox) words.emplace_back("--sandbox");
  if (!home.empty()) words.insert(words.end(), {"--home", home});
  return words;
}

}  // namespace interlock::hooks
