#pragma once

#include "adapters/transcripts/transcript.h"

namespace interlock::transcripts {

// The folders in which Claude Code and Codex keep this user's transcripts, whether or not they exist.
Strings usual_folders();

// Many transcripts as one history.
class History {
 public:
  struct File {
    std::string path;
    Millis start = 0;
    std::string folder;  // where it began
  };

  // Each of `paths` is a transcript, or a folder in which every .jsonl file at any depth is one.
  static Result<History> find(const Strings& paths);

  const std::vector<File>& files() const { return files_; }
  // Gives every step in the order of time. A sub-agent's are its parent's session's, and what a session has twice is
  // given once.
  Gaps each_step(const std::function<void(const Step&)>& take) const;

 private:
  Result<void> add_folder(const std::string& folder, int depth, Strings& paths);

  std::vector<File> files_;  // that have a step
  Gaps gaps_;                // in the others
};

}  // namespace interlock::transcripts
