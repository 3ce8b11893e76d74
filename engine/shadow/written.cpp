#include "engine/shadow/written.h"

#include "base/json/codec.h"

namespace interlock::engine {
namespace {

constexpr size_t kMaxWrittenListed = 5000;
constexpr size_t kDeepestFolderListed = 32;
constexpr size_t kPathsInResult = 10;
constexpr std::string_view kObjects = ".git/objects/";

// The path, or the folder that stands for it: git's objects, or the one that has `depth` parts.
std::string_view listed_as(std::string_view path, size_t depth) {
  if (const size_t at = path.find(kObjects); at != path.npos) path = path.substr(0, at + kObjects.size() - 1);
  size_t end = 0;
  for (size_t part = 0; part < depth && end != path.npos; ++part) end = path.find('/', end + 1);
  return path.substr(0, end);
}

}  // namespace

std::string shown_path(const std::string& path, const std::string& workspace) {
  if (path == workspace) return ".";
  return is_within(path, workspace) ? path.substr(workspace.size() + (workspace == "/" ? 0 : 1)) : path;
}

bool is_in_git_folder(std::string_view shown) {
  return shown.starts_with('/') || contains(fmt::format("/{}/", shown), "/.git/");
}

Json written_list(const sandbox::shadow::Summary& summary) {
  std::map<std::string_view, std::string_view> listed;  // a folder has no word
  size_t deepest = 1;
  for (const sandbox::shadow::Summary::File& file : summary.files)
    deepest = std::max<size_t>(deepest, std::ranges::count(file.path, '/'));
  for (size_t depth = deepest; depth > 0 && (depth == deepest || listed.size() > kMaxWrittenListed);
       depth = std::min(depth - 1, kDeepestFolderListed)) {
    listed.clear();
    for (const sandbox::shadow::Summary::File& file : summary.files) {
      const std::string_view name = listed_as(file.path, depth);
      listed[name] = name.size() == file.path.size() ? file.change : "";
      if (listed.size() > kMaxWrittenListed) break;
    }
  }
  for (const std::string& folder : summary.left_out) listed[folder] = "";
  return json_array(listed, [](const auto& one) {
    Json entry = Json().set("path", to_utf8(one.first));
    return one.second.empty() ? entry.set("whole", true) : entry.set("change", one.second);
  });
}

Json changed_view(const sandbox::shadow::Summary& summary) {
  Strings paths;
  for (const bool in_git : {false, true}) {
    for (const sandbox::shadow::Summary::File& file : summary.files) {
      if (paths.size() < kPathsInResult && is_in_git_folder(shown_path(file.path, summary.workspace)) == in_git)
        paths.push_back(to_utf8(shown_path(file.path, summary.workspace)));
    }
  }
  Strings left_out;
  for (const std::string& folder : summary.left_out) {
    if (left_out.size() < kPathsInResult) left_out.push_back(to_utf8(shown_path(folder, summary.workspace)));
  }
  Json view = Json::object({{"files", summary.files.size()},
                            {"paths", paths},
                            {"left_out", left_out},
                            {"undoable", summary.problem.empty() && !summary.files.empty()}});
  codec::put_if_set(view, "problem", summary.problem);
  return view;
}

}  // namespace interlock::engine
