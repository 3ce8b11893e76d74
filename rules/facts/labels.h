// What a session has read: how private it is, whose it is, and whether a stranger wrote it.
// Each `fields` is a stored format: add to it, and change nothing.
#pragma once

#include "base/json/codec.h"
#include "rules/facts/readers.h"

namespace interlock::rules {

// One of the four scores, and where it came from.
struct Score {
  int level = 0;
  std::string cause;    // "reading .env" for a label; "send to drop.example" for the other two
  std::string rule;     // empty for what Interlock assumes of itself
  int64_t record = -1;  // the one that raised a label; -1 if it is this very call

  // The first cause of the highest level is the one that is kept.
  void raise(const Score& other) {
    if (other.level > level) *this = other;
  }
  void fields(auto& f) {
    f.if_set("level", level, "cause", cause, "rule", rule);
    if (f.kReads || record > 0) f.always("record", record);  // record 0 is the log's origin, and raises nothing
  }
  bool operator==(const Score&) const = default;
};

// A file such as .env, with one content.
struct EnvFile {
  std::string path;
  std::string digest;

  bool empty() const { return digest.empty(); }
  void fields(auto& f) { f.if_set("path", path, "digest", digest); }
  bool operator==(const EnvFile&) const = default;
};

// Something that was read, and those who can see it already.
struct Source {
  Score data;
  Readers readers;
  // It is a stranger's text, and its rule names readers by address. It then limits which results may vouch.
  bool is_strangers = false;
  // The fields of the call's output that name more readers, until that is reported.
  Strings awaited;
  // It is credentials only by coming from this file, which a person may yet say holds none.
  EnvFile file;

  // Whether whatever `other` forbids, this forbids too.
  bool covers(const Source& other) const;
  void fields(auto& f) {
    data.fields(f);
    f.if_set("readers", readers, "strangers", is_strangers, "awaited", awaited, "file", file);
  }
  bool operator==(const Source&) const = default;
};

struct Labels {
  Score data;  // the highest of the sources
  Score untrusted;
  // Empty if `data` is nobody's to read. So whatever knows only levels is as strict as can be.
  std::vector<Source> sources;

  static constexpr size_t kMaxSources = 32;

  static Labels of(Source source);
  // `sources`, with the one that an empty list stands for.
  std::vector<Source> all_sources() const;
  // The highest level that nobody may read. Reading more at this level changes nothing.
  int unshared() const;
  // Whether adding `other` would forbid nothing more.
  bool covers(const Labels& other) const;

  void add(const Labels& other);
  // Takes on what the call or output of `record` brought.
  void raise(Labels by, int64_t record);
  // For another session, which gets the levels and readers. The causes stay behind, to be erased with this one.
  Labels relayed(const std::string& cause) const;

  void fields(auto& f) { f.if_set("data", data, "untrusted", untrusted, "sources", sources); }
  bool operator==(const Labels&) const = default;
};

}  // namespace interlock::rules
