#include "base/text/glob.h"

#include <fnmatch.h>

namespace interlock {
namespace {

constexpr size_t kMaxExpansions = 512;

bool matches_part(const std::string& pattern, std::string_view name) {
  if (pattern.find_first_of("?[\\") == pattern.npos) return matches_wildcard(pattern, name);
  return pattern == name || ::fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string_view take_part(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(part.size() + 1, path.size()));
  return part;
}

}  // namespace

bool has_wildcard(std::string_view part) { return part.find_first_of("*?[") != part.npos; }

bool matches_glob(const Strings& pattern, std::string_view path) {
  // On a mismatch only the latest ** needs to take one more part, which keeps this from being exponential.
  size_t next = 0;
  size_t after_stars = 0;
  std::string_view retry;
  while (!path.empty()) {
    if (next < pattern.size() && pattern[next] == "**") {
      after_stars = ++next;
      retry = path;
      if (next == pattern.size()) return true;
    } else if (next < pattern.size() && matches_part(pattern[next], take_part(path))) {
      ++next;
    } else if (after_stars > 0) {
      take_part(retry);
      path = retry;
      next = after_stars;
    } else {
      return false;
    }
  }
  while (next < pattern.size() && pattern[next] == "**") ++next;
  return next == pattern.size();
}

Strings expand_braces(std::string_view text) {
  Strings done;
  Strings waiting = {std::string(text)};
  while (!waiting.empty()) {
    const std::string next = std::move(waiting.back());
    waiting.pop_back();
    const size_t close = next.find('}');
    const size_t open = close == next.npos ? close : next.rfind('{', close);
    if (open == next.npos || done.size() + waiting.size() > kMaxExpansions) {
      add_once(done, next);
      continue;
    }
    for (const std::string_view choice : split(std::string_view(next).substr(open + 1, close - open - 1), ',')) {
      waiting.push_back(next.substr(0, open).append(choice).append(next, close + 1));
    }
  }
  return done;
}

}  // namespace interlock
