// What is known, before a line runs, of its arguments and of what flows through its pipes.
#pragma once

#include <memory>

#include "rules/text.h"

namespace interlock::rules::shell {

// One argument after expansion.
struct Field {
  enum class Kind {
    known,
    beneath,  // the name of something in the folder `text`, or of that folder: what find prints
    unknown,  // `text` is as written
  };
  std::string text;
  Kind kind = Kind::known;
  // Of an unknown field: how many leading bytes of `text` are known, and whether it may turn into several fields.
  size_t fixed = 0;
  bool splits = false;
  // Of one that is not known: the values that it is known to take, where those are too many to follow one by one.
  std::shared_ptr<const Strings> values;

  static Field unknown(std::string text) { return {std::move(text), Kind::unknown, 0, true}; }
  static Field beneath(std::string folder) { return {std::move(folder), Kind::beneath}; }

  bool known() const { return kind == Kind::known; }
  bool is(std::string_view word) const { return known() && text == word; }
  // As much of its start as is known.
  std::string_view start() const { return std::string_view(text).substr(0, known() ? text.size() : fixed); }
  // Without its first `count` bytes, which are among start().
  Field after(size_t count) const { return {text.substr(count), kind, known() ? 0 : fixed - count, splits}; }

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

// A command's input or output.
struct Stream {
  enum class Kind {
    inherited,  // the line's own input
    unknown,    // a pipe
    file,       // `fields` holds its name
    document,   // `fields` holds the text of a here-document or here-string
    printed,    // `fields` holds the text that a command is known to print
    names,      // a line for each of some files, which `fields` stand for
  };
  Kind kind = Kind::unknown;
  Fields fields;

  bool has_text() const { return kind == Kind::document || kind == Kind::printed; }
};

// The folders that a command may start in: several after a cd that may have failed, and none if it is not known.
using Folders = Strings;

Folders either(Folders a, const Folders& b);

// `summary`, which stands for all of `fields`, with what is known of them as its values.
Field with_values(Field summary, const Fields& fields);
// With a space between them; known only if all are.
Field joined(const Fields& fields);
// Whether a name beneath some folder is still beneath it with this added, as with ".bak" or "/x".
bool stays_beneath(std::string_view suffix);
// `field` with `value` in the place of each `placeholder`, as find and xargs do.
Field substitute(const Field& field, std::string_view placeholder, const Field& value);

}  // namespace interlock::rules::shell
