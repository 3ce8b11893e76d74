// The records of labels that pass from one session to another.
#pragma once

#include "model/records/subject.h"

namespace interlock::record {

// A session is given a statement of its labels.
struct HandOff {
  static constexpr std::string_view kKind = "hand_off";
  Subject subject;
  std::string statement;  // its id
  int data = 0;
  int untrusted = 0;
  std::string to;  // the origin of the host that can read its sources, if that is another
  void fields(auto& f) {
    subject.fields(f);
    f.always("statement", statement, "data", data, "untrusted", untrusted);
    f.if_set("to", to);
  }
};

// A session takes on these levels, from a statement or from a store.
struct Receive {
  static constexpr std::string_view kKind = "receive";
  Subject subject;
  int data = 0;
  int untrusted = 0;
  int64_t hand_off = 0;
  std::string origin;  // of the log that has that record, if it is another
  bool unverified = false;
  std::string store;
  void fields(auto& f) {
    subject.fields(f);
    f.always("data", data, "untrusted", untrusted);
    f.if_set("hand_off", hand_off, "origin", origin, "unverified", unverified, "store", store);
  }
};

// A session leaves its labels in a store, or an operator clears that.
struct Stored {
  static constexpr std::string_view kKind = "stored";
  Subject subject;
  std::string store;
  int data = 0;
  int untrusted = 0;
  int64_t decision = 0;  // on the call that stores, if a rule says that it does
  std::string by;
  void fields(auto& f) {
    subject.fields(f);
    f.always("store", store);
    f.if_set("data", data, "untrusted", untrusted, "decision", decision, "by", by);
  }
};

}  // namespace interlock::record
