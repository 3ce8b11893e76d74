#include "sandbox/files/footprints.h"

namespace interlock::sandbox {

void Footprints::take_in(Marks marks) {
  for (auto& [id, command] : commands_) command.marks.add(marks);
}

void Footprints::write(const std::string& path, bool is_new_folder) {
  for (auto& [id, command] : commands_) {
    auto folder = command.new_folders.end();
    for (size_t slash = path.find('/'); slash != path.npos && folder == command.new_folders.end();
         slash = path.find('/', slash + 1)) {
      folder = command.new_folders.find(path.substr(0, slash));
    }
    const bool in_new_folder = folder != command.new_folders.end();
    if (is_new_folder && !in_new_folder) command.new_folders.emplace(path, 0);
    if (is_new_folder || (in_new_folder && folder->second > kFilesPerFolder)) continue;

    command.fresh.insert(path);
    if (!command.written.insert(path).second || !in_new_folder || ++folder->second <= kFilesPerFolder) continue;
    for (std::set<std::string>* paths : {&command.written, &command.fresh}) {
      paths->erase(paths->lower_bound(folder->first + '/'), paths->lower_bound(folder->first + char{'/' + 1}));
      paths->insert(folder->first);
    }
  }
}

void Footprints::write_anywhere() {
  for (auto& [id, command] : commands_) {
    if (command.written.insert("").second) command.fresh.insert("");
  }
}

Stains Footprints::take_stains() {
  Stains stains;
  for (auto& [id, command] : commands_) {
    // Which came first, the write or the read, cannot be told for sure, so a command's marks go to all its writes.
    if (command.marks.any()) {
      for (const std::string& path : command.marks == command.stained ? command.fresh : command.written) {
        stains[path].add(command.marks);
      }
    }
    command.stained = command.marks;
    command.fresh.clear();
  }
  return stains;
}

}  // namespace interlock::sandbox
