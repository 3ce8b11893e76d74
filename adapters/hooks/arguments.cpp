#include "adapters/hooks/arguments.h"

#include <set>

#include "base/text/path.h"
#include "base/text/percent.h"

namespace interlock::hooks {
namespace {

// A host may tidy a path before it opens it, and whether it does differs between versions.
Strings with_tidied(const Strings& paths, Host host) {
  constexpr std::string_view kScheme = "file://";
  Strings all;
  for (const std::string& path : paths) {
    all.push_back(path);
    std::string tidied(trim(path));
    const bool is_url = tidied.starts_with(kScheme);
    if (is_url) tidied.erase(0, kScheme.size());
    if (is_url || host == Host::gemini) tidied = percent_decoded(tidied);
    if (tidied != path && !tidied.empty()) all.push_back(std::move(tidied));
  }
  return all;
}

// Cursor's and Codex's are not documented, so any will do.
bool takes_place_from(Host host, std::string_view key) {
  if (host == Host::claude) return key == "path";
  if (host == Host::gemini) return key == "dir_path";
  return host != Host::copilot || is_one_of(key, "path paths");
}

bool takes_folder_from(Host host, std::string_view key) {
  if (host == Host::gemini) return key == "dir_path";
  if (host == Host::cursor) return is_one_of(key, "working_directory cwd");
  return host == Host::codex && key == "workdir";
}

}  // namespace

Strings texts_in(const Json& object, std::initializer_list<std::string_view> keys) {
  Strings texts;
  std::set<std::string_view> seen;
  const auto take = [&](const Json& value) {
    if (value.is_string() && seen.insert(value.string()).second) texts.push_back(value.string());
  };
  for (const std::string_view key : keys) {
    take(object[key]);
    std::ranges::for_each(object[key].items(), take);
  }
  return texts;
}

Strings files_named(const Event& event) {
  Strings files = texts_in(event.input, {"file_path", "path", "notebook_path", "absolute_path"});
  std::erase(files, "");
  return with_tidied(files, event.host);
}

Strings places_named(const Event& event) {
  Strings places;
  bool is_placed = false;
  for (const std::string_view key : {"path", "paths", "dir_path", "file_path", "target_directory"}) {
    for (std::string& place : texts_in(event.input, {key})) {
      if (place.empty()) continue;
      is_placed = is_placed || takes_place_from(event.host, key);
      places.push_back(std::move(place));
    }
  }
  if (!is_placed) add_once(places, std::string("."));
  return with_tidied(places, event.host);
}

Strings filters_named(const Event& event) {
  Strings filters;
  for (std::string list : texts_in(event.input, {"glob", "include", "include_pattern"})) {
    if (!contains(list, '{')) std::ranges::replace(list, ',', ' ');
    for (std::string_view filter : split(list, ' ')) {
      while (filter.starts_with("**/") || filter.starts_with('/')) filter.remove_prefix(filter.find('/') + 1);
      if (!filter.starts_with('!') && std::ranges::any_of(filter, is_alnum)) filters.emplace_back(filter);
    }
  }
  return filters;
}

Result<std::string> shell_folder(const Event& event) {
  std::optional<std::string> folder;
  for (const std::string_view key : {"dir_path", "directory", "working_directory", "workdir", "cwd"}) {
    if (event.input[key].string().empty()) continue;
    const std::string named = join_path(event.cwd, event.input[key].string());
    const bool is_sure = takes_folder_from(event.host, key) || normal_path(named) == normal_path(event.cwd);
    if (!is_sure || named != folder.value_or(named)) {
      return invalid("it is not known whether {} would run this in \"{}\"; leave that out and use cd", event.tool, key);
    }
    folder = named;
  }
  return folder.value_or(join_path(event.cwd, ""));
}

}  // namespace interlock::hooks
