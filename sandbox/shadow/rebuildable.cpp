#include "sandbox/shadow/rebuildable.h"

#include "base/text/git_index.h"

namespace interlock::sandbox::shadow {
namespace {

struct BuiltFolder {
  std::string_view name;
  std::string_view sources;  // one of these must be tracked beside it. A cache needs none
};

constexpr std::string_view kPythonSources = "pyproject.toml requirements.txt Pipfile setup.py";
constexpr BuiltFolder kBuiltFolders[] = {{"node_modules", "package.json"},
                                         {"target", "Cargo.toml pom.xml"},
                                         {".venv", kPythonSources},
                                         {"venv", kPythonSources},
                                         {".tox", "tox.ini pyproject.toml"},
                                         {".next", "package.json"},
                                         {"__pycache__", ""},
                                         {".pytest_cache", ""},
                                         {".mypy_cache", ""},
                                         {".ruff_cache", ""}};
constexpr size_t kMaxTrackedBytes = 256 << 20;

}  // namespace

std::string Rebuildable::folder_holding(const std::string& path) {
  for (size_t start = roots_.root_of(path).size() + 1, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view name = std::string_view(path).substr(start, end - start);
    // A branch can have any name.
    if (name.ends_with(".git")) break;
    const auto* built = std::ranges::find(kBuiltFolders, name, &BuiltFolder::name);
    if (built == std::end(kBuiltFolders)) continue;
    const auto [known, is_new] = known_.try_emplace(path.substr(0, end));
    if (is_new) known->second = can_be_rebuilt(known->first, built->sources);
    if (known->second) return known->first;
  }
  return "";
}

bool Rebuildable::can_be_rebuilt(const std::string& folder, std::string_view sources) {
  // A repository of its own is somebody's work, whatever it is called.
  if (!roots_.look(folder + "/.git").is_absent()) return false;
  std::string top = parent_path(folder);
  for (; roots_.look(join_path(top, ".git")).is_absent(); top = parent_path(top)) {
    if (top == roots_.root_of(top)) return false;
  }
  const std::optional<Strings>& tracked = index_of(top).paths;
  if (!tracked) return false;
  const std::string name = folder.substr(join_path(top, "x").size() - 1);
  const auto inside = std::ranges::lower_bound(*tracked, name + '/');
  if (std::ranges::binary_search(*tracked, name) || (inside != tracked->end() && is_within(*inside, name)))
    return false;
  const std::string beside = name.substr(0, name.size() - file_name(name).size());
  return sources.empty() || std::ranges::any_of(split(sources, ' '), [&](std::string_view source) {
           return std::ranges::binary_search(*tracked, beside + std::string(source));
         });
}

const Rebuildable::Index& Rebuildable::index_of(const std::string& top) {
  std::string git_folder = join_path(top, ".git");
  // A linked worktree or a submodule has a file there.
  if (const std::string line(trim(roots_.read(git_folder, 8192).value_or(""))); line.starts_with("gitdir: "))
    git_folder = normal_path(join_path(top, line.substr(8)));
  const std::string path = git_folder + "/index";
  Index& index = indexes_[path];
  const FileState now = roots_.look(path);
  if (has_same_stamp(now, index.state)) return index;
  index = {now, std::nullopt};
  const std::string bytes = roots_.read(path, kMaxTrackedBytes).value_or("");
  if (std::optional<GitIndex> parsed = parse_whole_git_index(bytes)) {
    index.paths.emplace();
    for (GitIndex::Entry& entry : parsed->entries) index.paths->push_back(std::move(entry.path));
    std::ranges::sort(*index.paths);
  }
  return index;
}

}  // namespace interlock::sandbox::shadow
