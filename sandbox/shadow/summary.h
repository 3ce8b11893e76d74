// What some steps changed, as a result and a record give it.
#pragma once

#include "sandbox/shadow/history.h"

namespace interlock::sandbox::shadow {

struct Summary {
  struct File {
    std::string path;  // absolute, as are the folders that are left out
    std::string_view change;
  };

  std::string workspace;
  std::vector<File> files;
  std::set<std::string> left_out;
  std::string problem;  // why not all of it can be undone

  bool empty() const { return files.empty() && left_out.empty() && problem.empty(); }
};

// Of the steps from `first` up to `end`. `room` is what an undo's own pack would have.
Summary summarize(const History& history, size_t first, size_t end, int64_t room = INT64_MAX);

}  // namespace interlock::sandbox::shadow
