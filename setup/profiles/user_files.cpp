#include "setup/profiles/user_files.h"

#include <sys/stat.h>

#include "base/os/process.h"
#include "base/text/path.h"
#include "base/url/host.h"
#include "rules/toml/document.h"
#include "setup/json_text.h"

namespace interlock::setup {
namespace {

constexpr size_t kMaxUserFileBytes = 64 << 20;
constexpr size_t kMaxFolderNames = 100'000;

std::string expanded(std::string_view path) {
  // The sandbox has the home at its real path.
  const std::string home = environment_variable("HOME");
  return path.starts_with("~/") && !home.empty() ? join_path(resolve_path(home), path.substr(2)) : std::string(path);
}

Json value_of(const Node& node) {
  if (node.kind == Node::Kind::string) return node.text;
  if (node.kind == Node::Kind::literal) return Json::parse(node.text).value_or(Json());
  if (node.kind == Node::Kind::array) return json_array(node.children, value_of);
  Json object = Json::object();
  for (const Node& child : node.children) object.set(child.key, value_of(child));
  return object;
}

Json variables_in(std::string_view text) {
  Json variables = Json::object();
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
    if (line.starts_with('#') || !contains(line, '=')) continue;
    std::string_view value = trim(line.substr(line.find('=') + 1));
    const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
    value = is_quoted ? value.substr(1, value.find(value[0], 1) - 1) : trim(value.substr(0, value.find('#')));
    variables.set(trim(line.substr(0, line.find('='))), value);
  }
  return variables;
}

// One that cannot be read could hold a key that would then go in as it is.
Result<Json> parse_settings(const std::string& path, const std::string& text) {
  if (path.ends_with(".env")) return variables_in(text);
  if (path.ends_with(".toml")) {
    TRY_SET(const rules::Node root, rules::Node::parse(text, path));
    return root.json();
  }
  if (!path.ends_with(".json")) return Json();
  const Result<JsonText> json = JsonText::parse(text);
  if (!json) return invalid("{} is not valid JSON: {}", path, json.error().message);
  return value_of(json->at({}));
}

int64_t time_of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_mtim.tv_sec : -1;
}

void each_at(const Json& value, std::string_view key, std::string_view place,
             const std::function<void(std::string_view, const Json&)>& visit) {
  if (place.empty()) return visit(key, value);
  const std::string_view first = place.substr(0, place.find('.'));
  for (const auto& [name, inner] : value.members()) {
    if (first == "*" || first == name)
      each_at(inner, first == "*" ? key : name, place.substr(std::min(first.size() + 1, place.size())), visit);
  }
}

Json without(const Json& value, std::string_view place, const std::function<bool(const std::string&)>& goes) {
  if (!value.is_object()) return value;
  const std::string_view first = place.substr(0, place.find('.'));
  Json kept = Json::object();
  for (const auto& [name, inner] : value.members()) {
    if (place.empty() && goes(name)) continue;
    const bool leads_on = !place.empty() && (first == "*" || first == name);
    kept.set(name, leads_on ? without(inner, place.substr(std::min(first.size() + 1, place.size())), goes) : inner);
  }
  return kept;
}

Json merged(Json base, const Json& more) {
  if (more.is_array()) {
    for (const Json& item : more.items()) base.push(item);
    return base;
  }
  for (const auto& [name, inner] : more.members()) base.set(name, merged(base[name], inner));
  return more.is_object() ? base : more;
}

// A short one is replaced only as a whole value, since a local server's key may be an everyday word.
void replace_key(std::string& text, const std::string& key, const std::string& by, bool has_bare_values) {
  constexpr size_t kNoWord = 20;
  for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
    const char before = at == 0 ? '\n' : text[at - 1];
    const char after = text[at + key.size()];
    const bool is_quoted = contains("\"'", before) && after == before;
    const bool is_name =
        trim(std::string_view(text).substr(std::min(at + key.size() + 1, text.size()))).starts_with(':');
    const bool is_bare = has_bare_values && contains("= ", before) && (is_space(after) || after == '\0');
    if (!(is_quoted && !is_name) && !is_bare && key.size() < kNoWord) continue;
    text.replace(at, key.size(), by);
    at += by.size() - 1;
  }
}

std::pair<std::string, std::string_view> file_and_place(std::string_view source) {
  const size_t colon = std::min(source.find(':'), source.size());
  return {std::string(source.substr(0, colon)), source.substr(std::min(colon + 1, source.size()))};
}

}  // namespace

Result<Strings> UserFiles::add(const std::string& folder, const std::string& pattern) {
  const std::string whole = join_path(folder, expanded(pattern));
  const std::string above = parent_path(whole);
  Strings names;
  for (const std::string& last :
       contains(whole, '*') ? list_folder(above, kMaxFolderNames) : Strings{std::string(file_name(whole))}) {
    const std::string path = join_path(above, last);
    if (!matches_wildcard(file_name(whole), last) || time_of(path) < 0) continue;
    const std::string name = pattern.starts_with('/')   ? path
                             : pattern.starts_with('~') ? last
                                                        : path.substr(folder.size() + 1);
    if (files.contains(name) && time_of(files[name].source) >= time_of(path)) continue;
    TRY_SET(std::string text, read_text_file(path, kMaxUserFileBytes));
    TRY_SET(Json value, parse_settings(path, text));
    files[name] = {path, std::move(text), std::move(value)};
    names.push_back(name);
  }
  return names;
}

std::vector<UserFiles::Found> UserFiles::find(std::string_view source, const Json& entry) const {
  std::vector<Found> found;
  const auto take_variable = [&](const std::string& name, std::string_view more) {
    const std::string value(trim(environment_variable(name.c_str())));
    if (!value.empty()) found.push_back({name, value + std::string(more), true});
  };
  if (has_scheme(source) || source.starts_with('/') || source.starts_with('~')) return {{"", expanded(source)}};
  const auto [name, place] = file_and_place(source);
  if (name.starts_with('$') && place.empty()) {
    const size_t slash = std::min(name.find('/'), name.size());
    take_variable(name.substr(1, slash - 1), name.substr(slash));
    return found;
  }
  const bool names_variable = name == "$";
  const Json& top = name.empty() || names_variable ? entry : files.contains(name) ? files.at(name).value : entry[""];
  each_at(top, "", place, [&](std::string_view key, const Json& value) {
    if (value.string().empty()) return;
    names_variable ? take_variable(value.string(), "") : found.push_back({std::string(key), value.string()});
  });
  return found;
}

std::string UserFiles::first(const Strings& sources, const Json& entry) const {
  for (const std::string& source : sources) {
    if (const std::vector<Found> found = find(source, entry); !found.empty()) return found.front().value;
  }
  return "";
}

std::vector<Json> UserFiles::values(std::string_view source) const {
  const auto [name, place] = file_and_place(source);
  std::vector<Json> all;
  if (files.contains(name))
    each_at(files.at(name).value, "", place,
            [&](std::string_view /*key*/, const Json& value) { all.push_back(value); });
  return all;
}

void UserFiles::hide(const std::map<std::string, std::string>& stand_ins) {
  // The longest first, since one may be part of another.
  std::vector<std::pair<std::string, std::string>> ordered(stand_ins.begin(), stand_ins.end());
  std::ranges::stable_sort(ordered, std::greater(), [](const auto& one) { return one.first.size(); });
  for (auto& [name, file] : files) {
    // Written afresh, so that no escape hides one.
    const std::string plain = name.ends_with(".json") ? file.value.dump() : "";
    if (std::ranges::any_of(ordered, [&](const auto& one) { return contains(plain, one.first); })) file.text = plain;
    for (const auto& [key, stand_in] : ordered) replace_key(file.text, key, stand_in, name.ends_with(".env"));
  }
}

void UserFiles::erase(std::string_view source, const std::function<bool(const std::string&)>& goes) {
  const auto [name, place] = file_and_place(source);
  if (!files.contains(name) || !name.ends_with(".json")) return;
  File& file = files[name];
  file.value = without(file.value, place, goes);
  file.text = file.value.dump();
}

void UserFiles::merge(const std::string& name, const Json& more) {
  File& file = files[name];
  file.value = merged(file.value, more);
  file.text = file.value.dump();
}

}  // namespace interlock::setup
