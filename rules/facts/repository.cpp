#include "rules/facts/repository.h"

namespace interlock::rules {
namespace {

// A space is the one escape that no server reads as a separator.
bool is_plain_segment(std::string_view segment) {
  for (size_t at = 0; at < segment.size(); ++at) {
    if (!is_alnum(segment[at]) && !contains("._-~+", segment[at]) && segment.substr(at, 3) != "%20") return false;
  }
  return !segment.empty() && segment != "." && segment != "..";
}

// v2, 1.4, cli/v1.2.0-rc1; but not 123, or 2024.11-cleanup.
bool is_version(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  const bool is_marked = name.starts_with('v');
  name.remove_prefix(is_marked ? 1 : 0);
  const std::string_view number = name.substr(0, name.find_first_not_of("0123456789."));
  const std::string_view rest = name.substr(number.size());
  return !number.empty() && is_digit(number[0]) && (is_marked || contains(number, '.')) &&
         (rest.empty() || is_among(rest, "x +* -rc* rc* -alpha* -beta* -pre* -dev* -nightly*"));
}

}  // namespace

bool Remotes::include(const Strings& others) const {
  return !others.empty() &&
         std::ranges::all_of(others, [&](const std::string& one) { return includes(repositories, one); });
}

std::string repository_at(std::string_view host, std::string_view path) {
  path.remove_prefix(path.starts_with('/') ? 1 : 0);
  path.remove_suffix(path.ends_with('/') ? 1 : 0);
  path.remove_suffix(path.ends_with(".git") ? 4 : 0);
  if (!is_plain_segment(host) || !std::ranges::all_of(split(path, '/'), is_plain_segment)) return "";
  std::string server = lower(host);
  if (server == "ssh.github.com" || server == "www.github.com") server = "github.com";
  if (server == "altssh.gitlab.com") server = "gitlab.com";
  // Elsewhere, two spellings may be two repositories.
  const bool ignores_case = is_among(server, "github.com gitlab.com bitbucket.org codeberg.org");
  return server + "/" + (ignores_case ? lower(path) : std::string(path));
}

std::string repository_at(std::string_view address) {
  const size_t scheme = address.find("://");
  const bool is_url = scheme != address.npos;
  if (is_url && !is_among(address.substr(0, scheme), "http https ssh git git+ssh")) return "";
  address.remove_prefix(is_url ? scheme + 3 : 0);
  const size_t end = address.find_first_of(is_url ? "/" : ":/");
  if (end == address.npos || (!is_url && address[end] == '/')) return "";
  std::string_view authority = address.substr(0, end);
  if (authority.find_first_of("\\?#% ") != authority.npos || std::ranges::count(authority, '@') > 1) return "";
  authority.remove_prefix(authority.find('@') + 1);
  return repository_at(authority.substr(0, authority.find(':')), address.substr(end + 1));
}

bool is_topic_branch(std::string_view name, const Strings& default_branches) {
  constexpr std::string_view kLasting =
      "main master trunk default develop development dev next stable staging production prod live gh-pages pages "
      "release releases release/* releases/* stable/* deploy deploy/* head refs/* tags/* heads/* remotes/*";
  const std::string folded = lower(name);
  constexpr std::string_view kRelease = "release-";
  const bool is_release = folded.starts_with(kRelease) &&
                          (is_version(folded.substr(kRelease.size())) || parse_count(folded.substr(kRelease.size())));
  return !name.empty() && name.find_first_of("*?[\\^:@ ") == name.npos && !includes(default_branches, name) &&
         !is_among(folded, kLasting) && !is_release && !is_version(folded);
}

bool may_command_a_bot(std::string_view text) {
  constexpr std::string_view kOrders =
      "merge automerge auto-merge approve lgtm deploy release publish ship shipit land apply queue r+ r=* ok-to-test";
  return std::ranges::any_of(tokens(lower(text), "\r\n,"), [&](const std::string& line) {
    const Strings words = tokens(line);
    if (words.empty()) return false;
    if (is_among(words[0], "/move /clone /invite_email /add_email")) return true;  // GitLab's own
    if (contains("/.!", words[0][0])) return is_among(std::string_view(words[0]).substr(1), kOrders);
    if (words.size() == 1) return is_among(words[0], "automerge auto-merge *merge-when* ready-to-merge deploy");
    const bool is_to_bot = words[0].starts_with('@') || is_among(words[0], "bors atlantis");
    return is_to_bot && words.size() <= 4 && any_is_among(words, kOrders);
  });
}

ApiRequest read_api_request(std::string_view method, std::string_view target) {
  target.remove_prefix(target.starts_with('/') ? 1 : 0);
  const size_t query = target.find('?');
  const std::vector<std::string_view> segments = split(target.substr(0, query), '/');
  if (segments.size() < 3 || segments[0] != "repos" || !std::ranges::all_of(segments, is_plain_segment)) return {};
  ApiRequest request{fmt::format("{}/{}", segments[1], segments[2])};
  std::string route = lower(method);
  for (size_t i = 3; i < segments.size(); ++i) (route += '/') += parse_count(segments[i]) ? "#" : segments[i];
  request.is_review = route == "post/pulls/#/reviews";
  request.contributes =
      query == target.npos &&
      is_among(route,
               "post/issues patch/issues/# post/issues/#/comments patch/issues/comments/# post/issues/#/labels "
               "post/issues/#/assignees post/issues/#/reactions post/issues/comments/#/reactions post/pulls "
               "patch/pulls/# post/pulls/#/comments post/pulls/#/comments/#/replies post/pulls/comments/#/replies "
               "patch/pulls/comments/# post/pulls/comments/#/reactions post/pulls/#/requested_reviewers "
               "post/pulls/#/reviews post/merge_requests post/merge_requests/#/notes post/issues/#/notes "
               "post/merge_requests/#/discussions post/merge_requests/#/discussions/*/notes");
  return request;
}

}  // namespace interlock::rules
