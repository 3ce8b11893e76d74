#include "rules/policy/path_set.h"

#include "base/text/glob.h"
#include "base/text/path.h"

namespace interlock::rules {
namespace {

using Anchor = PathPattern::Anchor;

// Where a path that is known only at run time is taken to lie.
constexpr std::string_view kUnknownFolder = "<unknown>";

// An agent can make links in its workspace, so a pattern that loosens does not follow every one.
enum class Follow { all_links, links_that_stay_inside, links_from_outside };

Result<PathPattern> parse_pattern(std::string_view glob) {
  static constexpr std::pair<std::string_view, Anchor> kAnchors[] = {{"", Anchor::root},
                                                                     {".", Anchor::workspace},
                                                                     {"~", Anchor::home},
                                                                     {"$HOME", Anchor::home},
                                                                     {"<interlock>", Anchor::interlock},
                                                                     {"<policy>", Anchor::policy},
                                                                     {"<programs>", Anchor::programs}};
  std::vector<std::string_view> parts = split(glob, '/');
  PathPattern pattern;
  if (const auto* named = std::ranges::find(kAnchors, parts[0], &std::pair<std::string_view, Anchor>::first);
      named != std::end(kAnchors)) {
    pattern.anchor = named->second;
    parts.erase(parts.begin());
  } else if (parts[0] == kUnknownFolder) {
    pattern.anchor = Anchor::root;
  } else if (parts[0] == "..") {
    pattern.anchor = Anchor::workspace;
  } else if (parts[0].starts_with('<') || parts[0].starts_with('$')) {
    return invalid("\"{}\" is no known place; start with ./, /, ~/, <interlock>, <policy>, <programs> or <unknown>",
                   parts[0]);
  } else {
    pattern.rest = {"**"};
  }
  for (const std::string_view part : parts) {
    if (part.empty() || part == ".") continue;
    if (pattern.rest.empty() && !has_wildcard(part)) {
      (pattern.literal += pattern.literal.empty() ? "" : "/") += part;
    } else if (part == "..") {
      return invalid("\"..\" cannot follow a wildcard; write the path without it");
    } else {
      pattern.rest.emplace_back(part);
    }
  }
  // Whoever names a folder means what is in it too. A name with a dot is taken for a file's: ".env" is also what
  // some people call their Python environment.
  const bool may_be_folder = !parts.empty() && !has_wildcard(parts.back()) && !contains(parts.back(), '.');
  if (pattern.rest.empty() || glob.ends_with('/') || may_be_folder) pattern.rest.emplace_back("**");
  if (pattern.anchor == Anchor::anywhere) {
    const std::string& last = pattern.rest[pattern.rest.size() - (pattern.rest.back() == "**" ? 2 : 1)];
    pattern.head = last.substr(0, last.find_first_of("*?[\\"));
    pattern.tail = last.substr(last.find_last_of("*?]\\") + 1);
  }
  return pattern;
}

// Calls `test` with the pattern's base, and with where that leads if it is a link.
template <typename Test>
bool any_base(const PathPattern& pattern, const Facts& facts, Follow follow, Test test) {
  const std::string base = pattern.base(facts.places);
  if (base.empty()) return false;
  if (test(base)) return true;
  const auto link = facts.links.find(base);
  if (link == facts.links.end() || link->second.empty()) return false;
  const bool followed = follow == Follow::all_links || !is_within(base, facts.places.workspace) ||
                        (follow == Follow::links_that_stay_inside && is_within(link->second, facts.places.workspace));
  return followed && test(link->second);
}

// Whether the path lacks text that the pattern spells out. It is cheap, and a workspace's scan asks about every file.
bool is_ruled_out(const PathPattern& pattern, std::string_view path, const Facts& facts) {
  if (pattern.anchor == Anchor::anywhere) {
    // Unless what is beneath it matches too, the last name is the path's.
    if (pattern.rest.back() != "**") return !path.ends_with(pattern.tail) || !contains(path, pattern.head);
    return !contains(path, pattern.head) || !contains(path, pattern.tail);
  }
  return facts.links.empty() && !contains(pattern.literal, "..") && !contains(path, pattern.literal);
}

bool matches(const PathPattern& pattern, std::string_view path, const Facts& facts, Follow follow) {
  if (is_ruled_out(pattern, path, facts)) return false;
  if (pattern.anchor == Anchor::anywhere) return matches_glob(pattern.rest, path.substr(1));
  return any_base(pattern, facts, follow, [&](const std::string& base) {
    return is_within(path, base) &&
           matches_glob(pattern.rest, path.substr(std::min(base.size() + (base == "/" ? 0 : 1), path.size())));
  });
}

// Whether the pattern names something inside `folder`.
bool lies_beneath(const PathPattern& pattern, std::string_view folder, const Facts& facts) {
  return pattern.anchor != Anchor::anywhere &&
         any_base(pattern, facts, Follow::all_links, [&](const std::string& base) { return is_within(base, folder); });
}

bool leads_nowhere(const PathPattern& pattern, const Facts& facts) {
  const auto link = facts.links.find(pattern.base(facts.places));
  return link != facts.links.end() && link->second.empty();
}

}  // namespace

const std::string& PathPattern::start(const Places& places) const {
  static const std::string root = "/";
  switch (anchor) {
    case Anchor::workspace: return places.workspace;
    case Anchor::home: return places.home;
    case Anchor::interlock: return places.interlock;
    case Anchor::policy: return places.policy;
    case Anchor::programs: return places.programs;
    default: return root;
  }
}

std::string PathPattern::base(const Places& places) const {
  if (start(places).empty()) return "";
  std::string path = join_path(start(places), literal);
  return contains(literal, "..") ? normal_path(path) : path;
}

Result<void> PathSet::add(std::string_view glob) {
  glob = trim(glob);
  const bool excluding = glob.starts_with('!');
  glob.remove_prefix(excluding ? 1 : 0);
  if (glob.empty()) return invalid("a path is empty; write \"/**\" for every file");
  if (glob.starts_with(".\\") || glob.starts_with("~\\")) return invalid("write paths with / rather than \\");
  for (const std::string& text : expand_braces(glob)) {
    TRY_SET(PathPattern pattern, parse_pattern(text));
    (excluding ? excluded_ : included_).push_back(std::move(pattern));
  }
  return {};
}

void PathSet::widen_policy(const Strings& files) {
  for (std::vector<PathPattern>* patterns : {&included_, &excluded_}) {
    std::vector<PathPattern> more;
    for (const PathPattern& pattern : *patterns) {
      if (pattern.anchor != Anchor::policy) continue;
      for (const std::string& file : files)
        more.push_back({Anchor::root, pattern.base({.policy = file}).substr(1), pattern.rest});
    }
    append(*patterns, std::move(more));
  }
}

bool PathSet::excludes(std::string_view path, const Facts& facts) const {
  return std::ranges::any_of(
      excluded_, [&](const PathPattern& pattern) { return matches(pattern, path, facts, Follow::links_from_outside); });
}

bool PathSet::may_touch(const FileUse& use, const Facts& facts, bool sweeps) const {
  // An unknown path is outside every named folder, but what is known of its end still counts.
  const std::string path = use.known ? use.path : fmt::format("/{}/{}", kUnknownFolder, use.path);
  const bool deep = use.reach == FileUse::Reach::tree || (use.reach == FileUse::Reach::some && sweeps);
  const bool is_search = use.is_read() && use.reach == FileUse::Reach::some;
  if (use.unlisted) return deep && may_hold(path, facts);
  const auto touches = [&](const std::string& name) {
    const auto found = [&](const PathPattern& pattern) {
      if (matches(pattern, name, facts, Follow::all_links)) return true;
      return deep && lies_beneath(pattern, name, facts) && !(is_search && leads_nowhere(pattern, facts));
    };
    return (included_.empty() || std::ranges::any_of(included_, found)) && !excludes(name, facts);
  };
  return touches(path) || (std::ranges::any_of(use.aliases, touches) && !excludes(path, facts));
}

bool PathSet::may_hold(const std::string& folder, const Facts& facts) const {
  const auto reaches = [&](const PathPattern& pattern) {
    return pattern.anchor == Anchor::anywhere ||
           any_base(pattern, facts, Follow::all_links,
                    [&](const std::string& base) { return is_within(base, folder) || is_within(folder, base); });
  };
  // No pattern names a file " ", so one that takes it in at two depths takes in the whole folder.
  const bool is_excluded = excludes(join_path(folder, " "), facts) && excludes(join_path(folder, " / "), facts);
  return (included_.empty() || std::ranges::any_of(included_, reaches)) && !is_excluded;
}

bool PathSet::covers(const FileUse& use, const Facts& facts) const {
  if (!use.known) return false;
  const bool deep = use.reach != FileUse::Reach::file;
  const auto included = [&](const PathPattern& pattern) {
    return (!deep || pattern.rest.back() == "**") && matches(pattern, use.path, facts, Follow::links_that_stay_inside);
  };
  // Here an exclusion tightens, so it follows every link and every name.
  const auto excluded = [&](const PathPattern& pattern) {
    const auto named = [&](const std::string& name) { return matches(pattern, name, facts, Follow::all_links); };
    return named(use.path) || std::ranges::any_of(use.aliases, named) ||
           (deep && (pattern.anchor == Anchor::anywhere || lies_beneath(pattern, use.path, facts)));
  };
  return (included_.empty() || std::ranges::any_of(included_, included)) && std::ranges::none_of(excluded_, excluded);
}

}  // namespace interlock::rules
