#pragma once

#include "sandbox/storage/tree_reader.h"

namespace interlock::sandbox {

// Where something called `name` goes if it is copied to `to`, as with cp: inside, if that is a folder or `is_folder`
// says that it is to be one. Refuses at once what a TreeWriter would refuse of that location.
Result<Location> destination_of(Location to, const std::string& name, bool is_folder, bool replace);

// Puts pieces together again. It follows no link, and writes nothing outside its location but the folders that lead
// there. A file gets its name only once it is whole, and is never written through a name that it replaces. It blocks.
class TreeWriter {
 public:
  struct Options {
    bool replace = false;        // files that are there already
    bool confine_links = false;  // leave out those that lead out of the copy
    mode_t mask = 0;             // as umask
    bool undoable = false;       // what is replaced is kept under another name until `keep` or `undo`
  };

  TreeWriter(Location to, Options options) : to_(std::move(to)), options_(options) {}
  ~TreeWriter() { drop_draft(); }
  TreeWriter(const TreeWriter&) = delete;
  TreeWriter& operator=(const TreeWriter&) = delete;

  // A link that it leaves out becomes a piece that says so.
  Result<void> write(Pieces& pieces);
  // Fails in the middle of a file.
  Result<void> finish() const;
  // For an undoable copy, one of these comes last.
  void keep();
  void undo();

 private:
  struct Made {
    std::string folder;  // beneath the location's root
    std::string name;
    bool is_folder = false;
    std::string backup;  // the name, in that folder, of what it replaced
  };

  void note(Made made);
  // Gives the draft its real name.
  bool rename_draft();
  Result<void> write_one(const Piece& piece);
  Result<void> enter_parent(const std::string& path);
  Result<void> make_folder(const Piece& piece);
  Result<void> begin_file(const Piece& piece);
  Result<void> add_data(const Piece& piece);
  Result<void> end_file(const Piece& piece);
  Result<void> add_name(const Piece& piece);
  Result<void> link_in_place(const Fd& file);
  // `make` creates an entry of the given name in `parent_`, and returns as a system call does.
  Result<void> put_in_place(const std::function<int(const char*)>& make);
  void drop_draft();

  Location to_;
  Options options_;
  std::vector<Made> made_;  // oldest first

  // The entry that is being made.
  std::string path_;
  std::string above_;
  Fd parent_;
  std::string name_;
  Fd file_;
  int64_t modified_ = 0;
  std::string draft_;  // the file's name so far, on a file system that has no nameless files
};

}  // namespace interlock::sandbox
