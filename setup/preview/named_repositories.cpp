#include "setup/preview/named_repositories.h"

#include <set>

#include "base/text/path.h"
#include "rules/text.h"

namespace interlock::preview {
namespace {

// A repository that has not the folder's name needs more than a passing mention.
constexpr size_t kMinMentions = 3;

// OWNER/NAME at the start of `text`, or nothing.
std::string repository_at(std::string_view text) {
  const auto is_part = [](char c) { return is_alnum(c) || contains("._-/", c); };
  const std::vector<std::string_view> parts = split({text.begin(), std::ranges::find_if_not(text, is_part)}, '/');
  if (parts.size() < 2 || parts[0].empty() || contains(parts[0], '.') || parts[0] == "repos") return "";
  std::string_view name = parts[1].substr(0, parts[1].find_last_not_of('.') + 1);
  if (name.ends_with(".git")) name.remove_suffix(4);
  return name.empty() ? "" : lower(fmt::format("{}/{}", parts[0], name));
}

// One's own repository goes by "origin" there. An address is another's, and a steered agent may give it again and
// again.
bool names_another(std::string_view line) {
  return rules::contains_any(line, {"push", "clone", "remote add", "set-url", "repo fork", "repo create"});
}

}  // namespace

void NamedRepositories::count_names_in(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kMarks = {{
      {"github.com/", "github.com"},
      {"github.com:", "github.com"},
      {"repos/", "github.com"},
      {"--repo ", "github.com"},
      {"--repo=", "github.com"},
      {" -R ", "github.com"},
      {"gitlab.com/", "gitlab.com"},
      {"gitlab.com:", "gitlab.com"},
      {"bitbucket.org/", "bitbucket.org"},
      {"bitbucket.org:", "bitbucket.org"},
  }};
  constexpr size_t kMaxNameBytes = 200;
  std::set<std::string> names;
  for (const auto& [mark, host] : kMarks) {
    if (!contains(mark, '.') && !rules::contains_any(text, {"gh ", "api.github.com"})) continue;
    for (size_t at = text.find(mark); at != text.npos; at = text.find(mark, at + 1)) {
      const std::string name = repository_at(text.substr(at + mark.size(), kMaxNameBytes));
      if (!name.empty()) names.insert(fmt::format("{}:{}", host, name));
    }
  }
  for (const std::string& name : names) ++named_[name];
}

void NamedRepositories::take(const transcripts::Step& step) {
  if (!step.remote.empty()) ++recorded_[step.remote];
  const hooks::Event& event = step.event;
  const std::string& line = hooks::first_of(event.input, {"command", "cmd", "url"}).string();
  if (!names_another(line)) count_names_in(line);
  count_names_in(event.user_prompt);
}

NamedRepositories::Remote NamedRepositories::likeliest(std::string_view folder) const {
  using Count = std::pair<const std::string, size_t>;
  if (!recorded_.empty())
    return {std::ranges::max_element(recorded_, {}, &Count::second)->first, Remote::Origin::recorded};
  const std::string own_name = lower(file_name(folder));
  const auto rank = [&](const Count& one) { return std::pair(file_name(one.first) == own_name, one.second); };
  const auto best = std::ranges::max_element(named_, {}, rank);
  if (best != named_.end() && rank(*best) >= std::pair(false, kMinMentions))
    return {fmt::format("git@{}.git", best->first), Remote::Origin::named};
  return {"git@github.com:unknown-owner/unknown-repository.git"};
}

}  // namespace interlock::preview
