#include "audit/query/folders.h"

#include <array>
#include <span>

#include "base/text/path.h"

namespace interlock::audit {
namespace {

using PathParts = std::vector<std::string_view>;

// The word of a folder that any relative path may lie in.
constexpr std::string_view kAroundTheCall = "/";

PathParts parts_of(std::string_view path) {
  PathParts parts = split(path, '/');
  std::erase(parts, "");
  return parts;
}

bool is_around_the_call(const std::string& folder, const Json& payload) {
  const auto is_inside = [&](const char* place) { return is_within(payload["facts"][place].string(), folder); };
  return folder == "/" || std::ranges::any_of(std::array{"cwd", "workspace", "home"}, is_inside);
}

bool leads_to(std::span<const std::string_view> folder, const PathParts& wanted) {
  return folder.size() < wanted.size() &&
         std::ranges::equal(std::span(wanted).first(folder.size()), folder, matches_wildcard);
}

bool is_unplaced_open(const Json& payload) {
  const std::string& path = payload["path"].string();
  return !path.empty() && !path.starts_with('/') && payload["workspace"].is_null();
}

}  // namespace

Strings folders_in(const Json& payload) {
  Strings folders;
  for (const Json& part : payload["facts"]["parts"].items()) {
    for (const Json& file : part["files"].items()) {
      if (file["reach"].is_null() || file["unknown"].boolean()) continue;
      folders.push_back(file["path"].string());
      for (const Json& alias : file["aliases"].items()) folders.push_back(alias.string());
    }
  }
  for (const Json& file : payload["written"].items()) {
    if (file["whole"].boolean()) folders.push_back(file["path"].string());
  }
  return folders;
}

std::optional<std::string> folder_holding(std::string_view wanted, const Json& payload) {
  const PathParts wanted_parts = parts_of(wanted);
  const bool is_relative = !wanted.starts_with('/');
  for (const std::string& folder : folders_in(payload)) {
    const PathParts parts = parts_of(folder);
    if (is_relative ? is_around_the_call(folder, payload) : leads_to(parts, wanted_parts)) return folder;
    for (size_t count = 1; is_relative && count <= parts.size(); ++count) {
      if (leads_to(std::span(parts).last(count), wanted_parts)) return folder;
    }
  }
  return {};
}

bool may_have_opened(std::string_view wanted, const Json& payload) {
  if (!is_unplaced_open(payload)) return false;
  const PathParts wanted_parts = parts_of(wanted);
  const PathParts opened = parts_of(payload["path"].string());
  for (size_t count = 1; count < wanted_parts.size() && count <= opened.size(); ++count) {
    if (std::ranges::equal(std::span(wanted_parts).last(count), std::span(opened).first(count), matches_wildcard))
      return true;
  }
  return false;
}

Strings words_of_folders(const Json& payload) {
  Strings words;
  if (is_unplaced_open(payload)) words.emplace_back(kAroundTheCall);
  for (const std::string& folder : folders_in(payload)) {
    if (const PathParts parts = parts_of(folder); !parts.empty()) words.emplace_back(parts.back());
    if (is_around_the_call(folder, payload)) words.emplace_back(kAroundTheCall);
  }
  return words;
}

std::optional<Strings> words_of_folders_holding(std::string_view wanted) {
  Strings words = {std::string(kAroundTheCall)};
  const PathParts parts = parts_of(wanted);
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    if (contains(parts[i], '*')) return {};
    words.emplace_back(parts[i]);
  }
  return words;
}

}  // namespace interlock::audit
