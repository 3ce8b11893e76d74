// A session is told by its agent, user and name. The peer does not count, since several users may connect with a
// named agent's token.
#pragma once

#include "model/records/subject.h"

namespace interlock::review {

inline bool is_same_session(const record::Subject& one, const record::Subject& other) {
  return one.session == other.session && one.agent == other.agent && one.user == other.user;
}

inline std::string session_key(const record::Subject& subject) {
  return Json(Json::Array{subject.agent, subject.user, subject.session}).dump();
}

}  // namespace interlock::review
