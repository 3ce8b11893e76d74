// A policy's own file and the files that it extends, parsed.
#pragma once

#include <deque>

#include "rules/toml/document.h"

namespace interlock::rules {

class Documents {
 public:
  struct Document {
    std::string path;  // resolved; empty for the policy's own
    Node node;
  };

  // Whether an entry of `extends` is a file rather than a pack.
  static bool is_file(std::string_view entry);

  // `text` is that of `file`. With a `recorded` source, the other files are taken from that and not from the disk.
  static Result<Documents> read(std::string_view text, std::string_view file, const Json* recorded);
  // Those of a recorded source, beneath one more that extends them and whose tables are `more`.
  static Result<Documents> with_addition(const Json& source, std::string_view more);

  const std::deque<Document>& all() const { return documents_; }
  const Document& own() const { return documents_.front(); }
  // The one that this entry of the document's `extends` names.
  const Document& extended(const Document& by, const std::string& entry) const;
  // All that they set, as one table. A file's single values replace those of the files it extends, and lists add up.
  const Node& settings() const { return settings_; }
  // Of the extended files.
  Strings paths() const;
  // All that is needed to read them again.
  const Json& source() const { return source_; }

 private:
  Result<void> add(std::string path, std::string_view text, std::string_view file);
  Result<void> extend(const Document& by, const Node& entry);
  Result<std::string> locate(const Document& by, const std::string& entry) const;
  Result<std::string> text_of(const std::string& path) const;

  const Json* recorded_ = nullptr;
  std::deque<Document> documents_;
  Strings open_;  // the files that are being read, each of which extends the next
  size_t bytes_ = 0;
  Node settings_;
  Json source_;
};

}  // namespace interlock::rules
