// Paths as text. Nothing here looks at the disk.
#pragma once

#include <string>
#include <string_view>

namespace interlock {

// `name` if it is absolute, else `name` inside `folder`.
std::string join_path(std::string_view folder, std::string_view name);
// An absolute path without ".", "..", doubled slashes or a final slash.
std::string normal_path(std::string_view absolute);
std::string parent_path(std::string_view path);
std::string_view file_name(std::string_view path);
// Whether `path` is `folder` or lies beneath it. Both are normal paths; nothing is within an empty `folder`.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace interlock
