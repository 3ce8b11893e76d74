#include "setup/profiles/programs.h"

#include <unistd.h>

#include "base/os/process.h"
#include "base/text/path.h"

namespace interlock::setup {
namespace {

constexpr size_t kMaxLinks = 1000;
constexpr int kMaxProjectDepth = 3;

bool is_project(const std::string& folder) {
  return exists(folder + "/package.json") || exists(folder + "/pyproject.toml") || exists(folder + "/pyvenv.cfg");
}

bool is_script(const std::string& path) {
  const std::string_view name = file_name(path);
  return is_one_of(name.substr(std::min(name.rfind('.'), name.size())), ".js .mjs .cjs .ts .py .sh .rb .jar") ||
         ::access(path.c_str(), X_OK) == 0;
}

Strings words_in(const Json& server) {
  Strings words;
  if (exists(server["command"].string())) words.push_back(server["command"].string());
  for (const char* key : {"command", "bash"}) {
    for (const std::string_view word : split(server[key].string(), ' ')) words.emplace_back(word);
  }
  for (const std::string& word : server["args"].strings()) words.push_back(word);
  for (std::string& word : words) std::erase_if(word, [](char c) { return c == '"' || c == '\''; });
  return words;
}

}  // namespace

bool Needs::shows_original(const std::string& path) const {
  const std::string real = resolve_path(path);
  return std::ranges::any_of(originals, [&](const std::string& one) { return is_within(one, real); });
}

void Needs::add_mount(const std::string& path) {
  const auto holds = [&](const std::string& mount) { return is_within(path, mount); };
  if (is_within(path, "/usr") || std::ranges::any_of(mounts, holds) || shows_original(path)) return;
  std::erase_if(mounts, [&](const std::string& mount) { return is_within(mount, path); });
  mounts.push_back(path);
}

void Needs::add_file(const std::string& path) {
  // Its packages lie beside its own.
  if (const size_t modules = path.find("/node_modules/"); modules != path.npos)
    return add_mount(path.substr(0, path.find('/', modules + 1)));
  const auto is_too_wide = [&](const std::string& one) {
    return is_within(home, one) || is_within(folder, one) || shows_original(one) || parent_path(one) == "/" ||
           is_within(home + "/.local/share", one) || one == home + "/.config";
  };
  std::string top = parent_path(path);
  for (int depth = 0; depth < kMaxProjectDepth && !is_too_wide(top); ++depth, top = parent_path(top)) {
    if (is_project(top)) return add_mount(top);
  }
  is_too_wide(parent_path(path)) ? add_once(scripts, path) : add_mount(parent_path(path));
}

void Needs::add_program(const std::string& name) {
  const std::string path = find_program(name);
  if (!path.starts_with('/') || !exists(path) || is_folder(path) || is_within(resolve_path(path), programs_folder()))
    return;
  const std::string spelled = normal_path(path);
  const std::string real = resolve_path(path);
  // These may be links to the user's dotfiles, and the sandbox has no such links.
  if (is_within(spelled, folder) || parent_path(spelled) == home) {
    add_file(spelled);
    if (includes(scripts, spelled) || parent_path(real) == resolve_path(parent_path(spelled))) return;
  }
  // A virtual environment's Python is a link out of it.
  if (exists(parent_path(parent_path(path)) + "/pyvenv.cfg")) add_file(spelled);
  if (!is_within(real, "/usr")) add_file(real);
}

void Needs::add_commands(const Json& settings) {
  for (const Json& item : settings.items()) add_commands(item);
  for (const Json::Member& member : settings.members()) add_commands(member.value);
  std::string before;
  for (std::string word : words_in(settings)) {
    for (const std::string_view sign : {"~/", "$HOME/", "${HOME}/"}) {
      if (word.starts_with(sign)) word = join_path(home, word.substr(sign.size()));
    }
    if (word.starts_with('/') && is_one_of(before, "--directory --project --prefix") && is_project(word)) {
      add_mount(normal_path(word));
    } else if (word.starts_with('/') ? is_script(word) : !word.empty() && is_one_of(before, " --")) {
      add_program(word);
    }
    before = std::move(word);
  }
}

void Needs::add_shared(const std::string& path) {
  if (!is_folder(path)) return;
  add_once(mounts, path);
  for (const std::string& name : list_folder(path, kMaxLinks)) {
    const std::string target = resolve_path(join_path(path, name));
    if (is_within(target, resolve_path(path)) || !exists(target)) continue;
    // Many links often lead into one folder of the same kind.
    const bool has_siblings = file_name(parent_path(target)) == file_name(path) && !shows_original(parent_path(target));
    has_siblings ? add_mount(parent_path(target)) : is_folder(target) ? add_mount(target) : add_once(scripts, target);
  }
}

}  // namespace interlock::setup
