// The records of legal holds and of erasure.
#pragma once

#include "model/records/subject.h"

namespace interlock::record {

struct Hold {
  static constexpr std::string_view kKind = "hold";
  enum class State { unknown, placed, release_asked, released };
  friend auto names_of(State) { return std::array{"", "placed", "release_asked", "released"}; }
  std::string hold;
  State state{};
  std::string by;
  std::string of_agent;
  std::string of_session;
  void fields(auto& f) {
    f.always("hold", hold, "state", state, "by", by);
    f.if_set("of_agent", of_agent, "of_session", of_session);
  }
};

// A key is to be destroyed, with its payloads in the records from `first` to `last`.
struct Erase {
  static constexpr std::string_view kKind = "erase";
  enum class Cause { unknown, request, retention };
  friend auto names_of(Cause) { return std::array{"", "request", "retention"}; }
  Subject subject;
  int64_t erased_key = 0;
  int64_t first = 0;
  int64_t last = 0;
  Cause cause{};
  std::string by;
  std::optional<int64_t> session_key;  // goes with the session's last key
  void fields(auto& f) {
    subject.agent_fields(f);
    f.always("erased_key", erased_key, "first", first, "last", last, "cause", cause);
    f.if_set("session", subject.session, "session_key", session_key);
    f.always_if(cause == Cause::request, "by", by);
  }
};

struct Erased {
  static constexpr std::string_view kKind = "erased";
  int64_t erase = 0;  // the record that began it
  int64_t payloads = 0;
  void fields(auto& f) { f.always("erase", erase, "payloads", payloads); }
};

struct EraseRefused {
  static constexpr std::string_view kKind = "erase_refused";
  Subject subject;
  std::string by;
  std::string hold;
  void fields(auto& f) {
    subject.fields(f);
    f.always("by", by, "hold", hold);
  }
};

}  // namespace interlock::record
