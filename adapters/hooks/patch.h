// The patches that Codex and Copilot edit files with: "*** Begin Patch", then a section for each file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace interlock::hooks {

struct FileChange {
  enum class Kind { add, update, remove };
  Kind kind = Kind::add;
  std::string path;
  std::string moved_to;
  std::string old_text;  // the lines that it shows, as they were
  std::string new_text;
};

// Any line that a lenient reader could take for a file's heading counts as one.
std::vector<FileChange> changes_in(std::string_view patch);

// A patch that a shell line gives to `apply_patch`.
struct ShellPatch {
  std::string folder;  // from a leading "cd FOLDER &&"
  std::string_view patch;
  bool is_whole_line = false;  // the line does nothing else
};

std::optional<ShellPatch> patch_in(std::string_view line);

// The text of a shell word that holds no expansion.
std::optional<std::string> literal_word(std::string_view word);

}  // namespace interlock::hooks
