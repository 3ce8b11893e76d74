#pragma once

#include <set>

#include "sandbox/interface/supervisor.h"
#include "sandbox/workspace/openers.h"

namespace interlock::sandbox {

// What each command of one sandbox has taken in and written, from its start until its last process ends. Pure.
class CommandWrites {
 public:
  // A new folder with more files than this is labelled whole, rather than file by file.
  static constexpr size_t kFilesPerFolder = 200;

  void begin(uint32_t command, int64_t time = 0) { commands_[command].began = time; }
  void end(uint32_t command) { commands_.erase(command); }
  bool has_labels() const;

  void take_in(Labels labels, const Commands& by = {});
  void write(const std::string& path, bool is_new_folder, const Commands& by = {});
  // Counts for the commands that had begun by `time`. Returns whether that is news of any.
  bool write_at(const std::string& path, int64_t time, const Commands& by = {});
  // Writes were missed, so they may be anywhere.
  void write_anywhere();

  // Those that have not been given before.
  FileLabels take_file_labels();

 private:
  struct Command {
    int64_t began = 0;
    Labels labels;
    Labels given;                               // the labels that `written` has been given
    std::set<std::string> written;              // files, and folders that count whole
    std::set<std::string> fresh;                // of those, the ones not given yet
    std::map<std::string, size_t> new_folders;  // the outermost, with the number of files in each

    // Returns whether the file is new to it.
    bool write(const std::string& path, bool is_new_folder);
  };

  std::map<uint32_t, Command> commands_;
};

}  // namespace interlock::sandbox
