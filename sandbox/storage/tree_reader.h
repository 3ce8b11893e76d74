#pragma once

#include <sys/stat.h>

#include <map>

#include "base/os/files.h"
#include "sandbox/storage/piece.h"

namespace interlock::sandbox {

// One end of a copy: a path beneath an open folder, which someone else keeps open.
struct Location {
  int root = -1;
  std::string root_name;  // for messages
  std::string path;       // relative and normal; "" for the root itself

  std::string name(const std::string& inside = "") const;
  // "cannot ACTION NAME: " and the text of errno.
  Failure failure(std::string_view action, const std::string& inside = "") const;
};

// Takes a file or folder apart. It follows no link, whatever changes while it reads. It blocks.
class TreeReader {
 public:
  // The folder whose name is `spared` is left out.
  explicit TreeReader(Location from, std::string spared = "") : from_(std::move(from)), spared_(std::move(spared)) {}

  // About a megabyte at most; none at the end.
  Result<Pieces> next();

 private:
  Result<Piece> visit(const std::string& path);
  Result<Piece> visit_folder(Piece piece);
  Result<Piece> visit_file(Piece piece);
  Result<Piece> read_on();

  Location from_;
  std::string spared_;
  Strings unvisited_ = {""};                                    // the next is last
  std::map<std::pair<dev_t, ino_t>, std::string> first_names_;  // of the files that have several

  Fd file_;
  std::string file_path_;
  off_t offset_ = 0;
  off_t size_ = 0;  // when it was opened, so that a file which keeps growing has an end
};

}  // namespace interlock::sandbox
