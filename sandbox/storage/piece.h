// A file or folder on its way from one place to another, as a row of pieces of bounded size.
#pragma once

#include "base/json/json.h"

namespace interlock::sandbox {

struct Piece {
  enum class Kind {
    folder,
    file,  // its `data` follow, and then its `end`
    data,
    end,
    link,       // to `bytes`
    hard_link,  // another name for the earlier file at `bytes`
    left_out,   // for the reason in `bytes`
  };

  Kind kind = Kind::folder;
  std::string path;  // from the top of what is copied, which is ""
  std::string bytes;
  int64_t offset = 0;  // of `data`; of an `end`, the file's size
  int64_t mode = 0;
  int64_t modified = 0;  // in nanoseconds

  bool is_file() const { return kind == Kind::file || kind == Kind::hard_link; }
};

using Pieces = std::vector<Piece>;

constexpr size_t kMaxPieces = 2000;  // in one batch

Json to_json(const Pieces& pieces);
// Refuses a path that could lead anywhere but down.
Result<Pieces> pieces_from(const Json& list);

// `folder` and `path`, either of which may be "", as one path.
std::string path_beneath(const std::string& folder, const std::string& path);

}  // namespace interlock::sandbox
