#include "rules/shell/effects/downloads.h"

#include <climits>

#include "base/os/files.h"
#include "base/text/path.h"
#include "base/text/percent.h"
#include "rules/shell/descriptions/description.h"
#include "rules/shell/words/paths.h"

namespace interlock::rules::shell {
namespace {

constexpr size_t kMaxManifests = 256;
constexpr size_t kManifestBytes = 8 << 10;  // a larger one counts as several

bool is_plainly_local(std::string_view text) {
  return text.starts_with('.') || text.starts_with('/') || text.starts_with("file:");
}

bool may_be_local(const Part::Word& word, const Description& program) {
  if (!word.known || is_plainly_local(word.text)) return true;
  const std::string text = lower(word.text);
  return (!contains(text, "://") || contains(text, "file://")) && matches_any(program.local, text);
}

bool has_own_script(const Json& manifest, const Description& program) {
  return std::ranges::any_of(manifest["scripts"].members(),
                             [&](const Json::Member& script) { return matches_any(program.hooks, script.key); });
}

// The folders of a manifest's workspaces and local dependencies, some of which end in a wildcard.
Strings linked_folders(const Json& manifest, const std::string& folder) {
  Strings found;
  const Json& workspaces = manifest["workspaces"];
  for (const Json& entry : (workspaces.is_object() ? workspaces["packages"] : workspaces).items())
    found.push_back(entry.string());
  for (const std::string& line : tokens(read_regular(folder + "/pnpm-workspace.yaml").value_or("- **"), "\r\n")) {
    const Strings words = tokens(line, " \t\"'");
    if (words.size() >= 2 && words[0] == "-") found.push_back(words[1]);
  }
  for (const Json::Member& list : manifest.members()) {
    if (!lower(list.key).ends_with("dependencies")) continue;
    for (const Json::Member& dependency : list.value.members()) {
      const std::string& source = dependency.value.string();
      if (is_among(source, "file:* link:* portal:* .* /* ~/*")) found.push_back(source.substr(source.find(':') + 1));
    }
  }
  return found;
}

// `left` counts down the manifests that may still be read.
bool may_have_hook(const std::string& path, const Description& program, size_t& left) {
  if (program.hooks.empty() || left == 0) return true;
  const std::string text = read_regular(path).value_or("");
  left -= std::min(left, 1 + text.size() / kManifestBytes);
  const std::string folder(parent_path(path));
  const Result<Json> manifest = Json::parse(text);
  if (!manifest || has_own_script(*manifest, program) || exists(folder + "/binding.gyp") ||
      exists(folder + "/.pnpmfile.cjs"))
    return true;
  const auto has_hook = [&](const std::string& member) {
    const std::string inner = resolve_path(join_path(member, file_name(path)));
    return inner != path && exists(inner) && may_have_hook(inner, program, left);
  };
  for (const std::string& entry : linked_folders(*manifest, folder)) {
    if (entry.starts_with('!')) continue;
    const bool each = entry.ends_with("/*");
    const std::string place = join_path(folder, entry.substr(0, entry.size() - (each ? 2 : 0)));
    // Another pattern, or an archive.
    if (place.find_first_of("*?{[~", folder.size()) != std::string::npos || is_file(place)) return true;
    const Strings names = each ? list_folder(place, kMaxManifests + 1) : Strings{"."};
    if (names.size() > kMaxManifests ||
        std::ranges::any_of(names, [&](const std::string& name) { return has_hook(join_path(place, name)); }))
      return true;
  }
  return false;
}

}  // namespace

void name_downloads(Part& part, const Programs& programs) {
  const Description* program = part.destinations.empty() ? nullptr : programs.find(file_name(part.program));
  if (program == nullptr || !program->does.has(Effect::downloads)) return;
  const auto is_folder_written = [](const FileUse& use) {
    return use.known && use.action == FileUse::Action::write && use.reach == FileUse::Reach::some;
  };
  const auto found = std::ranges::find_if(part.files, is_folder_written);
  if (found == part.files.end()) return;
  const std::string folder = found->path;
  for (const Destination& from : part.destinations) {
    if (from.kind != Destination::Kind::url) continue;
    const std::string path = percent_decoded(std::string_view(from.text).substr(0, from.text.find('?')));
    const std::string name = path.substr(path.rfind('/') + 1);
    if (name.empty() || name == "." || name == ".." || name.size() > NAME_MAX || contains(name, '\0')) continue;
    part.files.push_back({.action = FileUse::Action::write, .path = join_path(folder, name)});
  }
}

bool installs_own_code(const Part& part, const Programs& programs, bool changed) {
  if (!includes(part.acts, Act::install)) return false;
  static const Description undescribed;
  const Description* found = programs.find(file_name(part.program));
  const Description& program = found != nullptr ? *found : undescribed;
  size_t left = kMaxManifests;
  const auto runs_hook = [&](const FileUse& use) {
    return use.action == FileUse::Action::run && (changed || may_have_hook(use.path, program, left));
  };
  return std::ranges::any_of(part.words, [&](const Part::Word& word) { return may_be_local(word, program); }) ||
         std::ranges::any_of(part.values, is_plainly_local) || std::ranges::any_of(part.files, runs_hook);
}

}  // namespace interlock::rules::shell
