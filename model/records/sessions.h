// The records of what a session has seen and of its labels.
#pragma once

#include "model/records/subject.h"

namespace interlock::record {

struct Read {
  static constexpr std::string_view kKind = "read";
  Subject subject;
  int data = 0;
  int untrusted = 0;
  bool assumed = false;
  void fields(auto& f) {
    subject.fields(f);
    f.always("data", data, "untrusted", untrusted, "assumed", assumed);
  }
};

struct Planted {
  static constexpr std::string_view kKind = "planted";
  Subject subject;
  int64_t files = 0;
  int64_t disarmed = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("files", files, "disarmed", disarmed);
  }
};

// A session's doing, or else an operator's.
struct FileLabels {
  static constexpr std::string_view kKind = "file_labels";
  Subject subject;
  int64_t files = 0;
  std::string by;
  void fields(auto& f) {
    subject.fields(f);
    f.always("files", files);
    f.if_set("by", by);
  }
};

struct Prompt {
  static constexpr std::string_view kKind = "prompt";
  Subject subject;
  void fields(auto& f) { subject.fields(f); }
};

struct Define {
  static constexpr std::string_view kKind = "define";
  Subject subject;
  int64_t tools = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("tools", tools);
  }
};

struct Inherit {
  static constexpr std::string_view kKind = "inherit";
  Subject subject;
  std::string from;
  int data = 0;
  int untrusted = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("from", from, "data", data, "untrusted", untrusted);
  }
};

// The levels are those before the clearing.
struct Clear {
  static constexpr std::string_view kKind = "clear";
  Subject subject;
  std::string by;
  int data = 0;
  int untrusted = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("by", by, "data", data, "untrusted", untrusted);
  }
};

// Files that a confined agent's tool call or a background job has changed. A command's own are in its outcome.
struct Written {
  static constexpr std::string_view kKind = "written";
  Subject subject;
  int64_t decision = 0;
  int64_t files = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("decision", decision, "files", files);
  }
};

// An operator is about to take back a session's changes.
struct Undo {
  static constexpr std::string_view kKind = "undo";
  Subject subject;
  std::string by;
  int64_t files = 0;
  int64_t to = 0;  // only the changes from this record on
  void fields(auto& f) {
    subject.fields(f);
    f.always("by", by, "files", files);
    f.if_set("to", to);
  }
};

// How that went. After a crash there is none.
struct Undone {
  static constexpr std::string_view kKind = "undone";
  Subject subject;
  int64_t undo = 0;
  int64_t files = 0;
  int64_t conflicts = 0;
  void fields(auto& f) {
    subject.fields(f);
    f.always("undo", undo, "files", files, "conflicts", conflicts);
  }
};

struct End {
  static constexpr std::string_view kKind = "end";
  Subject subject;
  void fields(auto& f) { subject.fields(f); }
};

}  // namespace interlock::record
