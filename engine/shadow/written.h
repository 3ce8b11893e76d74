// What records and results say of the files that were changed.
#pragma once

#include "base/json/json.h"
#include "sandbox/shadow/summary.h"

namespace interlock::engine {

// From the workspace, if it lies in that.
std::string shown_path(const std::string& path, const std::string& workspace);
// For a path as that gives it. All that is kept outside the workspace is git's.
bool is_in_git_folder(std::string_view shown);

// A payload's `written`, by which a reviewer finds who changed a file. Past a few thousand, folders stand for what is
// in them.
Json written_list(const sandbox::shadow::Summary& summary);
// A result's `changed`.
Json changed_view(const sandbox::shadow::Summary& summary);

}  // namespace interlock::engine
