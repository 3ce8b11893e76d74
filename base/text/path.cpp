#include "base/text/path.h"

#include "base/text/text.h"

namespace interlock {

std::string join_path(std::string_view folder, std::string_view name) {
  if (name.starts_with('/')) return std::string(name);
  std::string path(folder);
  if (!name.empty() && !path.ends_with('/')) path += '/';
  return path += name;
}

std::string normal_path(std::string_view absolute) {
  std::string path;
  for (const std::string_view name : split(absolute, '/')) {
    if (name == "..") {
      if (!path.empty()) path.resize(path.rfind('/'));
    } else if (!name.empty() && name != ".") {
      (path += '/') += name;
    }
  }
  return path.empty() ? "/" : path;
}

std::string parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == path.npos) return ".";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty() || !path.starts_with(folder)) return false;
  return folder == "/" || path.size() == folder.size() || path[folder.size()] == '/';
}

}  // namespace interlock
