#include "sandbox/workspace/command_writes.h"

#include "sandbox/tree/tree.h"

namespace interlock::sandbox {

static bool is_among(uint32_t id, const Commands& some) { return some.empty() || some.contains(id); }

void CommandWrites::take_in(Labels labels, const Commands& by) {
  for (auto& [id, command] : commands_) command.labels.add(is_among(id, by) ? labels : Labels());
}

bool CommandWrites::has_labels() const {
  return std::ranges::any_of(commands_, [](const auto& command) { return command.second.labels.any(); });
}

bool CommandWrites::Command::write(const std::string& path, bool is_new_folder) {
  auto folder = new_folders.end();
  for (size_t slash = path.find('/'); slash != path.npos && folder == new_folders.end();
       slash = path.find('/', slash + 1)) {
    folder = new_folders.find(path.substr(0, slash));
  }
  const bool in_new_folder = folder != new_folders.end();
  if (is_new_folder && !in_new_folder) new_folders.emplace(path, 0);
  if (is_new_folder || (in_new_folder && folder->second > kFilesPerFolder)) return false;

  fresh.insert(path);
  if (!written.insert(path).second) return false;
  if (!in_new_folder || ++folder->second <= kFilesPerFolder) return true;
  for (std::set<std::string>* paths : {&written, &fresh}) {
    erase_within(*paths, folder->first);
    paths->insert(folder->first);
  }
  return true;
}

void CommandWrites::write(const std::string& path, bool is_new_folder, const Commands& by) {
  for (auto& [id, command] : commands_) {
    if (is_among(id, by)) command.write(path, is_new_folder);
  }
}

bool CommandWrites::write_at(const std::string& path, int64_t time, const Commands& by) {
  bool is_news = false;
  for (auto& [id, command] : commands_) {
    if (is_among(id, by) && command.began <= time && command.write(path, false)) is_news = true;
  }
  return is_news;
}

void CommandWrites::write_anywhere() {
  for (auto& [id, command] : commands_) {
    if (command.written.insert("").second) command.fresh.insert("");
  }
}

FileLabels CommandWrites::take_file_labels() {
  FileLabels result;
  for (auto& [id, command] : commands_) {
    // Which came first, the write or the read, cannot be told for sure, so a command's labels go to all its writes.
    if (command.labels.any()) {
      for (const std::string& path : command.labels == command.given ? command.fresh : command.written) {
        result[path].add(command.labels);
      }
    }
    command.given = command.labels;
    command.fresh.clear();
  }
  return result;
}

}  // namespace interlock::sandbox
